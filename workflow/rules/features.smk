# Silhouettes to features, for each group of settings that an experiment uses.


rule extract:
    input:
        silhouettes=get_source_shard("features"),
    output:
        features=OUT / paths.STORE,
    log:
        get_log_path("extract/{store}/{shard}"),
    wildcard_constraints:
        store="features/[^/]+",
    group:
        "shard"
    resources:
        mem_mb=estimate_resource(400, 2, job_count=len(SHARDS)),
        runtime=estimate_resource(5, 1, job_count=len(SHARDS)),
    params:
        stage=describe_stage(
            "extract", uses_numba=HAS_FRAMES, search_path=plan["custom_features"]["search_path"]
        ),
        settings=get_store_value("features", "settings"),
        watch=plan["custom_features"]["code"],
    message:
        "Extracting {wildcards.store} of {wildcards.shard}"
    script:
        "../scripts/job.py"


rule ingest:
    input:
        features=list_store_files(plan["summary_store"]),
        # So that `--until ingest` builds every store.
        watch=[path for store in plan["features"] for path in list_store_files(store)],
    output:
        table=OUT / paths.SEQUENCES,
    log:
        get_log_path("ingest"),
    localrule: True
    resources:
        mem_mb=estimate_resource(100, 2),
        runtime=estimate_resource(5),
    params:
        stage=describe_stage("ingest"),
    message:
        "Writing sequences.csv"
    script:
        "../scripts/job.py"
