"""The studies of OpenGait's benchmarks, on synthetic walkers in each release's layout.

The expected metrics follow each benchmark's definition naively, from OpenGait's sequence names.
"""

import json
from functools import cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
import pytest

from gaitpipe.datasets.loading import index_dataset
from gaitpipe.datasets.sequence_names import format_opengait_name
from gaitpipe.datasets.synthetic.walks import walk
from gaitpipe.evaluation.experiment import evaluate_methods
from gaitpipe.evaluation.scores import list_metric_rows
from gaitpipe.evaluation.scoring import score_experiment
from gaitpipe.features.templates import Templates
from gaitpipe.methods.registry import create
from gaitpipe.silhouettes.preprocessing import preprocess_shard
from gaitpipe.silhouettes.store import write_silhouettes
from gaitpipe.stages.export import export_store
from gaitpipe.study.loading import load_study
from tests.support.datasets import encode_image, make_zip, write_data

pytestmark = pytest.mark.slow


class Name(NamedTuple):
    subject: str
    type: str
    view: str


class Benchmark(NamedTuple):
    directory: str
    """The release's directory for a sequence, as a template of `Name`'s fields."""
    subjects: list[str]
    """The first trains."""
    walks: list[tuple[str, str]]
    """Each subject's types and views."""
    missing_index: int = 0
    """The walk that the last subject lacks."""


SUBJECTS = ["0000", "0001", "0002", "0003"]
CCPG_TYPES = ["U0_D0", "U0_D0_BG", "U0_D3", "U1_D0", "U1_D1", "U2_D2", "U3_D3"]
BENCHMARKS = {
    "ou-mvlp": Benchmark(
        "Silhouette_{view}-{type}/{subject}",
        ["10305", "00002", "10306", "10307"],
        list(product(["01", "00"], ["090", "075"])),
    ),
    "gait3d": Benchmark(
        "2D_Silhouettes/{subject}/{type}/{view}",
        SUBJECTS,
        list(product(["camid3_videoid2", "camid12_videoid2"], ["seq0", "seq1"])),
    ),
    "grew": Benchmark(
        "test/gallery/{subject}/{view}",
        ["00001train", *(f"{number:05}" for number in range(1, 8))],
        [("01", "79XJefi8"), ("02", "t16VLaQf")],
        missing_index=1,
    ),
    "ccpg": Benchmark(
        "{subject}/{type}/{view}",
        ["099", "100", "101", "199"],
        list(product(CCPG_TYPES, ["01_2", "02_1"])),
    ),
    "sustech1k": Benchmark(
        "{subject}/{type}/{view}/Sils_aligned",
        SUBJECTS,
        list(product(["00-nm", "01-nm", "02-bg-cl", "05-cl"], ["090", "000-far"])),
    ),
}
PARTITION = {
    "TRAIN_SET": SUBJECTS[:1],
    "TEST_SET": SUBJECTS[1:],
    "PROBE_SET": [f"{subject}-camid3_videoid2-seq1" for subject in SUBJECTS[1:]],
}


@cache
def encode_walk(person, index):
    masks = walk(
        person + 1, ["nm", "cl", "bg"][index // 2 % 3], index + 1, 90 - index % 2 * 36, frames=30
    )
    return [encode_image(mask[::2, ::2] > 0) for mask in masks]


def write_release(directory, study):
    """Write the release's archive, and return OpenGait's names for its sequences."""
    template, subjects, walks, missing_index = BENCHMARKS[study]
    files, names = {}, []
    for (person, subject), (index, labels) in product(enumerate(subjects), enumerate(walks)):
        name = Name(subject, *labels)
        path = template.format(**name._asdict())
        if subject.endswith("train"):
            name, path = name._replace(type="00"), f"train/{subject[:5]}/{name.view}"
        if (subject, index) != (subjects[-1], missing_index):
            names.append(name)
            files |= {f"{path}/{n:04}.png": png for n, png in enumerate(encode_walk(person, index))}
    for file_name in "Gait3D.json", "SUSTech1K.json":
        (directory / file_name).write_text(json.dumps(PARTITION))
    return write_data(directory, make_zip(files, 0), "release.zip"), names


def compute_expected_metrics(study, names, distances):
    """Return {(experiment, probe set, metric): value}."""

    def select(*types):
        return [name for name in names if any(name.type == type for type in types)]

    def rank_matches(probe, gallery):
        ranked = sorted(gallery, key=lambda name: distances[probe, name])
        return np.array([name.subject == probe.subject for name in ranked])

    def compute_rank1(probes, gallery):
        return np.mean([rank_matches(probe, gallery)[0] for probe in probes])

    def compute_cross_view(probes, gallery):
        return np.mean(
            [
                compute_rank1(
                    [name for name in probes if name.view == probe_view],
                    [name for name in gallery if name.view == gallery_view],
                )
                for probe_view, gallery_view in permutations({name.view for name in gallery}, 2)
            ]
        )

    def compute_retrieval(key, galleries):
        ranks = [1 + np.flatnonzero(rank_matches(*pair)) for pair in galleries.items()]
        precisions = [np.arange(1, len(row) + 1) / row for row in ranks if len(row)]
        return {
            (*key, "rank1"): np.mean([row[0] == 1 for row in precisions]),
            (*key, "map"): np.mean([row.mean() for row in precisions]),
            (*key, "minp"): np.mean([row[-1] for row in precisions]),
        }

    if study == "ou-mvlp":
        return {("standard", "normal", "rank1"): compute_cross_view(select("00"), select("01"))}
    if study == "grew":
        return {("local", "all", "rank1"): compute_rank1(select("02"), select("01"))}
    if study == "gait3d":
        probes = [name for name in names if "-".join(name) in PARTITION["PROBE_SET"]]
        gallery = [name for name in names if name not in probes]
        return compute_retrieval(("standard", "all"), dict.fromkeys(probes, gallery))
    if study == "sustech1k":
        types = {
            "normal": ["01-nm"],
            "bag": ["02-bg-cl"],
            "clothing": ["02-bg-cl", "05-cl"],
            "overall": ["01-nm", "02-bg-cl"],
        }
        return {
            ("standard", key, "rank1"): compute_cross_view(select(*types[key]), select("00-nm"))
            for key in types
        }
    expected = {}
    for key, probes, gallery in [
        ("cl", select("U0_D0", "U0_D0_BG"), select("U1_D1", "U2_D2", "U3_D3")),
        ("up", select("U3_D3"), select("U0_D3")),
        ("dn", select("U1_D0"), select("U1_D1")),
        ("bg", select("U0_D0_BG"), select("U0_D0")),
    ]:
        expected[f"{key}-cross-view", key, "rank1"] = compute_cross_view(probes, gallery)
        galleries = {p: [name for name in gallery if name[::2] != p[::2]] for p in probes}
        expected |= compute_retrieval((f"{key}-reid", key), galleries)
    return expected


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_study_scores_and_exports_as_its_benchmark_defines(name, tmp_path):
    data, expected_names = write_release(tmp_path, name)
    study = load_study([], {"study": name, "data": str(data), "out": str(tmp_path / "out")})
    _, ids, (shard,) = index_dataset(data, tmp_path / "listing", study.dataset, 1)
    results = list(preprocess_shard(shard))
    templates = Templates.from_sequences([result.passes for result in results])

    actual = {}
    for label, experiment in study.experiments.items():
        protocol, methods = experiment.protocol, {"gei-nn": create("gei-nn")}
        outcomes = evaluate_methods(
            templates.source, ids, np.ones(len(ids), bool), protocol, methods
        )
        scores = score_experiment(label, outcomes, protocol.probes, protocol.unenrolled)
        actual |= {(row[0], *row[2:4]): row[4] for row in list_metric_rows([scores])}
        assert all(create(method) for method in experiment.methods)

    layout = study.dataset.resolved_layout
    names = [Name(*format_opengait_name(id, layout).split("/")) for id in ids]
    geis = dict(zip(names, templates.mean("gei"), strict=True))
    test_names = [item for item in expected_names if item.subject != BENCHMARKS[name].subjects[0]]
    distances = {(a, b): np.linalg.norm(geis[a] - geis[b]) for a in test_names for b in test_names}
    expected = compute_expected_metrics(name, test_names, distances)
    assert {key: actual[key] for key in expected} == pytest.approx(expected, abs=1e-5)

    write_silhouettes(tmp_path / "silhouettes.h5", results, {})
    export_store([tmp_path / "silhouettes.h5"], ids, layout, tmp_path / "store", 64)
    paths = (tmp_path / "store").rglob("*.pkl")
    assert sorted(path.parts[-4:-1] for path in paths) == sorted(expected_names)
    exported = index_dataset(tmp_path / "store", tmp_path / "store-listing")
    assert (exported.settings.layout, exported.ids) == (name, ids)
