# Distances to scores, tables and metrics.csv.

# One rule per experiment, because its protocol decides which tables it has.
for name, experiment in EXPERIMENTS.items():

    rule:
        name:
            f"score_{name}"
        input:
            distances=list_distance_files(name),
        output:
            scores=OUT / paths.SCORES.format(experiment=name),
            table=OUT / paths.TABLE.format(name=name),
            tables=[
                OUT / paths.TABLE.format(name=f"{name}-{kind}") for kind in experiment["tables"]
            ],
        log:
            get_log_path(f"score/{name}"),
        resources:
            mem_mb=estimate_resource(400, 6),
            runtime=estimate_resource(5, 0.002 * len(experiment["runs"]), power=2),
        params:
            stage=describe_stage("score"),
            experiment=make_verbatim(experiment["name"]),
            unenrolled=experiment["unenrolled"],
            kinds=experiment["tables"],
            settings=experiment["plots"],
            # Snakemake does not see a change in the order of inputs.
            watch=list(experiment["runs"]),
        message:
            f"Scoring {name}"
        script:
            "../scripts/job.py"


rule metrics:
    input:
        scores=SCORES,
    output:
        metrics=OUT / paths.METRICS,
    log:
        get_log_path("metrics"),
    localrule: True
    resources:
        mem_mb=estimate_resource(200),
        runtime=estimate_resource(5),
    params:
        stage=describe_stage("metrics"),
    message:
        "Writing metrics.csv"
    script:
        "../scripts/job.py"
