import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gaitpipe
from gaitpipe.evaluation.distances import open_outcomes
from tests.support.command import run_gaitpipe
from tests.support.footage import make_empty_masks, make_walker_masks, render_frames, save_video

pytestmark = pytest.mark.slow


def test_each_walker_gets_a_unit_vector():
    first, second = make_walker_masks(1), make_walker_masks(3)
    vectors = gaitpipe.embed(np.concatenate([first, make_empty_masks(30), second]))
    assert_allclose(np.linalg.norm(vectors, axis=1), [1, 1], atol=1e-5)
    similarities = vectors @ np.vstack([gaitpipe.embed(first), gaitpipe.embed(second)]).T
    assert similarities.argmax(axis=1).tolist() == [0, 1]


def test_a_study_the_gallery_and_the_api_embed_a_video_alike(tmp_path):
    clips = {}
    for name, subject, take in ("ann", 1, 1), ("bo", 2, 1), ("ann", 1, 2):
        masks = make_walker_masks(subject, take)
        two_passes = np.concatenate([masks, make_empty_masks(20), masks[..., ::-1]])
        path = tmp_path / f"clips/{name}/{take}.mp4"
        clips[name, take] = save_video(path, render_frames(two_passes))
    first, second, probe = (gaitpipe.embed(clip, segmenter="background") for clip in clips.values())
    expected = 1 - probe @ np.vstack([first, second]).T

    protocol = {"gallery": {"take": "1"}, "probes": {"later": {"take": "2"}}}
    study = {
        "data": "clips",
        "dataset": {"layout": "videos"},
        "segmentation": {"segmenter": "background"},
        "experiments": {"side": {"protocol": protocol, "methods": ["pretrained"]}},
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    run_gaitpipe("run", "study.yaml", "--out", "out", "metrics.csv", cwd=tmp_path)
    with open_outcomes(tmp_path / "out/distances/side/pretrained.h5") as [outcome]:
        assert_allclose(outcome.trials[0].distances[:], expected, atol=1e-5)

    dataset = gaitpipe.load_dataset(
        tmp_path / "clips", layout="videos", segmenter="background", cache_directory=tmp_path
    )
    [outcome] = gaitpipe.evaluate(dataset, "pretrained", protocol).outcomes
    assert_allclose(outcome.trials[0].distances[:], expected, atol=1e-5)

    gallery = gaitpipe.Gallery(tmp_path / "people.db", "background", method="pretrained")
    gallery.enroll_many({name: [clips[name, 1]] for name in ("ann", "bo")})
    [answer] = gallery.identify(clips["ann", 2])
    scores = {candidate.name: candidate.score for candidate in answer.candidates}
    assert_allclose([scores["ann"], scores["bo"]], 1 - expected[0], atol=1e-4)
