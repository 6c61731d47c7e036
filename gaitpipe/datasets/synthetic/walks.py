"""The sequences of a synthetic dataset, as masks in memory."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy import ndarray

from gaitpipe.datasets.synthetic.camera import IMAGE_SIZE, Camera, align_ellipses, project_figure
from gaitpipe.datasets.synthetic.clothing import CLOTHING, Outfit, draw_outfit
from gaitpipe.datasets.synthetic.figure import SHADOW, Figure, build_figure
from gaitpipe.datasets.synthetic.masks import add_speckles, draw_smooth_field, render_masks
from gaitpipe.datasets.synthetic.motion import compute_skeleton
from gaitpipe.datasets.synthetic.traits import (
    MEAN_PERIOD,
    Traits,
    draw_trait_values,
    make_rng,
    make_traits,
    perturb_trait_values,
)
from gaitpipe.errors import GaitpipeError, suggest_choice

FRAME_RATE, TREADMILL_FRAME_RATE = 25, 60
TREADMILL_IMAGE_SIZE = 128, 88
PACES = {"nm": 1.0, "bg": 1.0, "cl": 1.0, "fs": 0.75, "fq": 1.3}
# A bag or a coat also changes outline, posture and arm swing, differently for each subject.
_PERTURBATION_SCALES = {"bg": 0.3, "cl": 0.7}
# The range of each surface's contrast: skin, hair, top, legwear, bag and shadow.
_CONTRAST_BOUNDS = (0.7, 0.9, 0.72, 0.9, 0.8, 0.2), (0.95, 1.1, 1.15, 1.1, 1.1, 0.4)


def walk(
    subject: int,
    condition: str = "nm",
    take: int = 1,
    view: int = 90,
    *,
    frames: int = 80,
    seed: int = 0,
) -> ndarray:
    """Render one sequence of a synthetic `casia-b` archive.

    Parameters
    ----------
    subject, take : int
    condition : {"nm", "bg", "cl", "fs", "fq"}
        Normal, with a bag, in a coat, slow or fast.
    view : int
        The camera's azimuth in degrees: 0 is the front, 90 the side and 180 the back.
    frames : int
        The frame count at the mean cadence, at 25 frames a second.
    seed : int
        Selects the population.

    Returns
    -------
    uint8 ndarray of shape (about `frames`, 240, 320), with values 0 and 255.
    """
    return next(render_walk_views(subject, condition, take, [view], frames=frames, seed=seed))


def render_walk_views(
    subject: int, condition: str, take: int, views: Iterable[int], *, frames: int, seed: int
) -> Iterator[ndarray]:
    """Yield what `walk` returns for each of `views`, computing the motion once."""
    if condition not in PACES:
        raise GaitpipeError(f"Unknown condition {condition!r}. {suggest_choice(condition, PACES)}")
    rng = make_rng(seed, subject, condition, take)
    values = perturb_trait_values(
        draw_trait_values(make_rng(seed, subject), rng),
        make_rng(seed, subject, condition),
        _PERTURBATION_SCALES.get(condition, 0),
    )
    outfit = draw_outfit(make_rng(seed, subject, "outfit"), condition)
    figure = _animate_figure(make_traits(values), outfit, PACES[condition], frames, FRAME_RATE, rng)
    path_centre = figure.centres[:, 0, 0, 0].mean()
    figure.centres[..., :2] += rng.normal((-path_centre, 0), (0.1, 0.08))
    heading = rng.normal(0, 1)

    # A coat has another contrast than the top under it.
    contrasts = make_rng(seed, subject, "colours", condition == "cl").uniform(*_CONTRAST_BOUNDS)
    for view in views:
        rng = make_rng(seed, subject, condition, take, view)
        solid_contrasts = (contrasts * rng.normal(1, 0.04, len(contrasts)))[figure.surfaces]
        ellipses = project_figure(figure, Camera(view + heading))
        masks = render_masks(ellipses, solid_contrasts, _get_background_gains(view), 0.1, rng)
        add_speckles(masks, rng)
        yield masks


def render_treadmill_walk(
    subject: int, km_per_hour: float, clothing: str | None, take: str, *, frames: int, seed: int
) -> ndarray:
    """Render aligned side-view masks of shape (about 2.4 × `frames`, 128, 88), at 60 a second.

    `clothing` is a code in `CLOTHING`, or None for the subject's default outfit.
    """
    rng = make_rng(seed, subject, km_per_hour, clothing, take)
    traits = make_traits(draw_trait_values(make_rng(seed, subject), rng))
    default_outfit = draw_outfit(make_rng(seed, subject, "outfit"), "nm")
    outfit = CLOTHING[clothing] if clothing else default_outfit
    pace = km_per_hour / 3.6 / (traits.stature * traits.stride_length / traits.period)
    figure = _animate_figure(traits, outfit, pace, frames, TREADMILL_FRAME_RATE, rng)
    figure.centres[..., 0] -= figure.centres[:, :1, :1, 0].copy()
    # Chroma keying leaves no shadows and no holes.
    ellipses = project_figure(figure, Camera(90))[:, figure.surfaces != SHADOW].copy()
    ellipses = align_ellipses(ellipses, TREADMILL_IMAGE_SIZE)
    gains = np.ones(TREADMILL_IMAGE_SIZE, np.float32)
    return render_masks(ellipses, np.ones(ellipses.shape[1]), gains, 0.07, rng)


def _animate_figure(
    traits: Traits,
    outfit: Outfit,
    pace: float,
    frame_count: int,
    frame_rate: int,
    rng: np.random.Generator,
) -> Figure:
    """Animate as many cycles as `frame_count` frames hold at the mean cadence and `FRAME_RATE`.

    Cadence and arm swing drift, so that no two cycles are identical.
    """
    period = traits.period / pace**0.5
    times = np.arange(0, frame_count / FRAME_RATE * period / MEAN_PERIOD, 1 / frame_rate)
    drift = np.sin(rng.uniform(1, 2.5, (3, 1)) * times + rng.uniform(0, 2 * np.pi, (3, 1)))
    strides = rng.random() + times / period + 0.012 * drift[0]
    swing_gains = 1 + 0.12 * drift[1:]
    if outfit.bag and outfit.bag.kind != "backpack":
        swing_gains[outfit.bag.side] *= 0.35
    return build_figure(traits, compute_skeleton(traits, strides, pace, swing_gains), outfit)


@lru_cache(maxsize=32)
def _get_background_gains(view: int) -> ndarray:
    """A camera's gain on the contrast: 1, except in a few horizontal bands."""
    bands = draw_smooth_field(make_rng("wall", view), IMAGE_SIZE, (3, 25))
    return 1 - 0.3 * (bands - 0.8).clip(0, 1)
