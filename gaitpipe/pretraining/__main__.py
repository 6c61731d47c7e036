"""The two commands of workflow/pretrain.smk."""

import argparse
from pathlib import Path

import numpy as np


def write_samples(output: Path, seed: int, start: int, stop: int) -> None:
    """Write the walks of the subjects from index `start` to `stop`."""
    from gaitpipe.pretraining.samples import generate_samples

    geis, azimuths = generate_samples(range(start, stop), seed)
    np.savez(output, geis=geis, azimuths=azimuths)


def write_weights(output: Path, shards: list[Path]) -> None:
    """Fit the prior to files that `write_samples` wrote."""
    from gaitpipe.methods.prior import write_prior
    from gaitpipe.pretraining.training import fit_prior

    geis, azimuths = [], []
    for path in shards:
        with np.load(path) as shard:
            geis.append(shard["geis"])
            azimuths.append(shard["azimuths"])
    write_prior(fit_prior(np.concatenate(geis), np.concatenate(azimuths)), output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    generate, fit = commands.add_parser("generate"), commands.add_parser("fit")
    for command, function in ((generate, write_samples), (fit, write_weights)):
        command.add_argument("output", type=Path)
        command.set_defaults(function=function)
    for name in ("seed", "start", "stop"):
        generate.add_argument(name, type=int)
    fit.add_argument("shards", type=Path, nargs="+")
    arguments = vars(parser.parse_args())
    arguments.pop("function")(**arguments)
