"""A stick walker whose period and direction are known exactly."""

from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw

from gaitpipe.datasets.sequences import Frame, SequenceId
from gaitpipe.features.extract import extract
from gaitpipe.features.settings import Features
from gaitpipe.features.store import write_features
from gaitpipe.silhouettes.cleaning import clean
from gaitpipe.silhouettes.records import summarise_passes
from gaitpipe.silhouettes.serialisation import convert_to_arrays
from gaitpipe.silhouettes.store import read_silhouettes, write_silhouettes


def make_stick_walk(frames=66, step=13.0, girth=12, start=230.0, amplitude=24):
    """Masks (frames, 140, 270) of a walk to the left. The legs pass at each whole `step`."""
    return _draw_stick_walk(frames, step, girth, start, amplitude).copy()


@cache
def _draw_stick_walk(frames, step, girth, start, amplitude):
    masks = np.zeros((frames, 140, 270), np.uint8)
    for time in range(frames):
        image = Image.new("L", (270, 140))
        draw = ImageDraw.Draw(image)
        x = round(start - time * 1.4 * amplitude / step)
        draw.ellipse((x - 9, 20, x + 5, 35), 255)
        draw.rectangle((x - girth // 2, 35, x + girth // 2, 75), 255)
        for angle in np.pi * time / step + np.array([0, np.pi]):
            foot, sole = x - amplitude * np.sin(angle), 119 - 5 * max(np.cos(angle), 0)
            draw.line((x, 72, foot, sole - 3), 255, 8)
            draw.rectangle((foot - 10, sole - 4, foot + 3, sole), 255)
        masks[time] = image
    return masks


def make_sequence(masks, settings=None):
    return clean([Frame(number, mask) for number, mask in enumerate(masks)], settings)


def compute_gei(masks):
    return extract([make_sequence(masks)])["gei"][0]


def clean_masks(subject, *passes, take="1"):
    return summarise_passes(
        SequenceId(subject, "nm", take, "090"), [make_sequence(masks) for masks in passes]
    )


def write_stores(directory, *shards):
    """Write shards of cleaned sequences; return the feature paths and the silhouette paths."""
    features = [directory / f"features-{index}.h5" for index in range(len(shards))]
    silhouettes = [directory / f"silhouettes-{index}.h5" for index in range(len(shards))]
    for sequences, feature_path, path in zip(shards, features, silhouettes, strict=True):
        write_silhouettes(path, sequences, {})
        write_features(feature_path, read_silhouettes(path), Features())
    return features, silhouettes


def assert_same_sequences(actual, expected):
    assert len(actual) == len(expected)
    for first, second in zip(actual, expected, strict=True):
        (attributes, arrays), (expected_attributes, expected_arrays) = map(
            convert_to_arrays, (first, second)
        )
        np.testing.assert_equal(arrays, expected_arrays)
        for name in "start_seconds", "end_seconds":
            assert attributes.pop(name) == pytest.approx(expected_attributes.pop(name), abs=1e-3)
        assert attributes == expected_attributes
