"""Random distances with the structure of real experiments."""

from itertools import product

import numpy as np

from gaitpipe.evaluation.distances import Outcome, Trial, write_outcomes
from gaitpipe.io.files import read_json
from gaitpipe.stages import score

PROBE_SETS = {"normal": "nm", "bag": "bg", "coat": "cl"}


def make_trial(distances, probes, gallery, probe_views="", gallery_view="", **rules):
    """Make a trial with one probe set, "all", from the subjects of its probes and gallery."""

    def make_labels(subjects, views):
        rows = enumerate(zip(subjects, np.broadcast_to(views, len(subjects)), strict=True))
        return np.array([[subject, "nm", str(take), view] for take, (subject, view) in rows])

    return Trial(
        np.asarray(distances, np.float32),
        make_labels(probes, probe_views),
        make_labels(gallery, gallery_view),
        np.full(len(probes), "all"),
        np.full(len(probes), True),
        gallery_view if isinstance(gallery_view, str) else "",
        **rules,
    )


def make_cross_view_outcome(
    method="gei-nn", subject_count=6, views=("000", "090", "180"), separation=3.0, **fields
):
    """Follow CASIA-B's protocol, with genuine distances that grow with the difference in view."""
    rng = np.random.default_rng(round(100 * separation))
    subjects = [f"{number:03}" for number in range(1, subject_count + 1)]
    probes = np.array(list(product(subjects, PROBE_SETS.values(), ["05", "06"], views)))
    sets = np.array(list(PROBE_SETS))[[["nm", "bg", "cl"].index(kind) for kind in probes[:, 1]]]
    margins = separation * rng.uniform(0.7, 1.3, subject_count)[probes[:, 0].astype(int) - 1]
    margins *= np.select([sets == "bag", sets == "coat"], [0.8, 0.6], 1)
    trials = []
    for view in views:
        gallery = np.array(list(product(subjects, ["nm"], ["01", "02", "03", "04"], [view])))
        sines = np.abs(np.sin(np.radians(probes[:, 3].astype(float) - float(view))))
        offsets = (margins * (1 - sines / 2))[:, None] * (probes[:, :1] == gallery[:, 0])
        distances = 10 + rng.standard_normal(offsets.shape, np.float32) - offsets
        counted = (probes[:, 3] != view) | (len(views) == 1)
        trials.append(Trial(distances.astype(np.float32), probes, gallery, sets, counted, view))
    fields.setdefault("seconds", {"training": 1.5, "matching": 0.25})
    return Outcome(method, trials=trials, **fields)


def write_scores(path, *outcomes, experiment="test", probe_sets=(*PROBE_SETS, "all")):
    """Run the score stage, which writes `path` and a LaTeX table beside it."""
    distances = path.with_suffix(".h5")
    write_outcomes(distances, outcomes, {"protocol": {"probes": probe_sets}})
    score.run([distances], path, path.with_suffix(".tex"), experiment, "ignore")
    return read_json(path)
