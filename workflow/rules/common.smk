# The input, params and resource functions that the rules share.

SETTINGS, EXPERIMENTS = plan["study"], plan["experiments"]
SHARDS = paths.list_shards(plan["shards"])
HAS_FRAMES = plan["kind"] in ("masks", "videos")
EPOCH = OUT / paths.EPOCH
LISTING = OUT / paths.get_listing_directory(bool(SETTINGS["data"]))
SCORES = [OUT / paths.SCORES.format(experiment=name) for name in EXPERIMENTS]


wildcard_constraints:
    experiment="[^/]+",
    method="[^/]+",
    variant="[^/]+",
    shard=r"shard-\d+",


def describe_stage(name, **options):
    """Return the `stage` param, which scripts/job.py reads. Its digest reruns the job after an edit."""
    return {"name": name, "code": plan["code"][name], "out": str(OUT), **options}


def make_verbatim(value):
    """Wrap a param, since Snakemake would read braces in a string or a list as wildcards."""
    return lambda wildcards: value


def get_log_path(name):
    return OUT / paths.LOGS / f"{name}.log"


def estimate_resource(fixed, per_thousand=0, job_count=1, power=1):
    """Return a resource that grows with the job's sequence count, and doubles with each attempt."""
    amount = fixed + per_thousand * (plan["sequences"] / 1000 / job_count) ** power
    return lambda wildcards, attempt: round(amount * 2 ** (attempt - 1))


def list_store_files(store):
    return [OUT / name for name in paths.list_store_files(store, plan["shards"])]


def get_store_inputs(feature_store):
    """Return a feature store and the silhouette store that it was extracted from."""
    return {
        "features": list_store_files(feature_store),
        "silhouettes": list_store_files(plan["features"][feature_store]["source"]),
    }


def get_source_shard(kind):
    """Return an input function for the shard that a store of this kind is derived from."""

    def get_path(wildcards):
        source = plan[kind][wildcards.store]["source"]
        return OUT / paths.STORE.format(store=source, shard=wildcards.shard)

    return get_path


def get_store_value(kind, key):
    return lambda wildcards: plan[kind][wildcards.store].get(key)


def get_experiment_value(key):
    return lambda wildcards: EXPERIMENTS[wildcards.experiment][key]


def get_run(wildcards):
    return EXPERIMENTS[wildcards.experiment]["runs"][wildcards.method]


def get_variant(wildcards):
    """Return the experiment, and one of the runs, that a `variant` wildcard stands for."""
    experiment = EXPERIMENTS[wildcards.variant.partition("@")[0]]
    runs = experiment["runs"].values()
    return experiment, next(run for run in runs if run["variant"] == wildcards.variant)


def get_method_inputs(wildcards):
    run = get_run(wildcards)
    kernels = [
        OUT / paths.KERNELS.format(variant=run["variant"], dimension=dimension)
        for dimension in run["kernels"]
    ]
    return {**get_store_inputs(run["store"]), "kernels": kernels}


def list_tuning_files(wildcards):
    return [OUT / paths.TUNING.format(**wildcards)] if get_run(wildcards)["method"]["tune"] else []


def get_method_threads(wildcards):
    """One thread unless the method asks for more, so that no sum depends on --cores."""
    return get_run(wildcards)["resources"].get("threads", 1)


def get_method_gpus(wildcards):
    return get_run(wildcards)["resources"].get("gpu", 0)


def estimate_method_memory(wildcards, attempt):
    requested = get_run(wildcards)["resources"].get("mem_mb")
    # Methods train on a sample of a large set, so their memory grows more slowly than it does.
    estimate = estimate_resource(requested) if requested else estimate_resource(700, 350, power=0.5)
    return estimate(wildcards, attempt)


def estimate_method_runtime(wildcards, attempt):
    run = get_run(wildcards)
    if requested := run["resources"].get("runtime"):
        return estimate_resource(requested * run["fit_count"])(wildcards, attempt)
    return estimate_resource(5, 0.2 * run["fit_count"])(wildcards, attempt)


def list_distance_files(name):
    methods = EXPERIMENTS[name]["runs"]
    return [OUT / paths.DISTANCES.format(experiment=name, method=method) for method in methods]


def get_figure_inputs(name):
    store = plan["figures"][name]["store"]
    samples = get_store_inputs(store) if store else {}
    if name in EXPERIMENTS:
        return {"scores": OUT / paths.SCORES.format(experiment=name), **samples}
    return {"watch": OUT / paths.SEQUENCES, **samples}


def list_figure_files(name, suffix):
    kinds = plan["figures"][name]["kinds"]
    return [OUT / paths.FIGURE.format(name=name, kind=kind, suffix=suffix) for kind in kinds]
