# Videos to masks, and masks to clean silhouettes, one shard of subjects at a time.

if plan["kind"] == "videos":
    FRAMES = {"masks": get_source_shard("silhouettes")}

    rule segment:
        input:
            listing=LISTING / "{shard}.json",
            watch=EPOCH,
        output:
            masks=OUT / paths.STORE,
        log:
            get_log_path("segment/{store}/{shard}"),
        wildcard_constraints:
            store="masks[^/]*",
        resources:
            mem_mb=estimate_resource(1000),
            runtime=estimate_resource(20, 1000, job_count=len(SHARDS)),
        params:
            stage=describe_stage("segment"),
            settings=get_store_value("masks", "settings"),
            watch=get_store_value("masks", "model"),
        message:
            "Segmenting the videos of {wildcards.shard}"
        script:
            "../scripts/job.py"

else:
    FRAMES = {"listing": LISTING / "{shard}.json"}


rule normalise:
    input:
        **FRAMES,
        watch=EPOCH,
    output:
        silhouettes=OUT / paths.STORE,
    log:
        get_log_path("normalise/{store}/{shard}"),
    wildcard_constraints:
        store="silhouettes[^/]*",
    group:
        "shard"
    resources:
        mem_mb=estimate_resource(400, 2, job_count=len(SHARDS)),
        runtime=estimate_resource(5, 1, job_count=len(SHARDS)),
    params:
        stage=describe_stage("normalise", uses_numba=HAS_FRAMES),
        settings=get_store_value("silhouettes", "settings"),
    message:
        "Cleaning the silhouettes of {wildcards.shard}"
    script:
        "../scripts/job.py"
