# Rebuilds the pretrained weights from a seed, with no input data:
#
#   snakemake --snakefile workflow/pretrain.smk --cores 2
#   cp results/pretraining/prior.npz gaitpipe/methods/prior.npz
#
# --config takes out=DIRECTORY, seed=N and subjects=N.

import sys

from gaitpipe.io.digests import compute_code_digest

OUTPUT_DIRECTORY = Path(config.get("out", "results/pretraining"))
SEED, SUBJECT_COUNT = int(config.get("seed", 0)), int(config.get("subjects", 3000))
SHARD_SIZE = 500
SHARD_STARTS = range(0, SUBJECT_COUNT, SHARD_SIZE)


rule pretrain:
    input:
        [OUTPUT_DIRECTORY / f"samples/{start}.npz" for start in SHARD_STARTS],
    output:
        OUTPUT_DIRECTORY / "prior.npz",
    log:
        OUTPUT_DIRECTORY / "logs/pretrain.log",
    params:
        python=sys.executable,
        code=compute_code_digest("gaitpipe.pretraining.training"),
    shell:
        "{params.python:q} -m gaitpipe.pretraining fit {output:q} {input:q} 2>{log:q}"


rule generate_samples:
    output:
        OUTPUT_DIRECTORY / "samples/{start}.npz",
    log:
        OUTPUT_DIRECTORY / "logs/samples-{start}.log",
    params:
        python=sys.executable,
        stop=lambda wildcards: min(int(wildcards.start) + SHARD_SIZE, SUBJECT_COUNT),
        seed=SEED,
        code=compute_code_digest("gaitpipe.pretraining.samples"),
    shell:
        "{params.python:q} -m gaitpipe.pretraining generate {output:q} "
        "{params.seed} {wildcards.start} {params.stop} 2>{log:q}"
