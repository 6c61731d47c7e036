"""Stage: the Grassmann kernels among an experiment's templates, for all methods that read them."""

from pathlib import Path
from typing import Any

from gaitpipe.evaluation.matching import group_by_training_set
from gaitpipe.evaluation.protocols import Protocol
from gaitpipe.methods.kernels import compute_kernel_table, write_kernels
from gaitpipe.stages.experiment import open_experiment


def run(
    features: list[Path], silhouettes: list[Path], kernels: Path, protocol: dict[str, Any]
) -> None:
    matcher, splits = open_experiment(features, silhouettes, Protocol(**protocol), [])
    members = {
        rows for split in splits for rows in (*split.training, *split.gallery, *split.probes)
    }
    training_sets = [
        matcher.get_templates(group[0].training) for group in group_by_training_set(splits)
    ]
    templates = matcher.get_templates(sorted(members))
    write_kernels(kernels, compute_kernel_table(templates, training_sets, int(kernels.stem)))
