# Data that the workflow generates or downloads. The user's own is listed before any job starts.

if not SETTINGS["data"]:
    WALKERS = SETTINGS["dataset"]["synthetic"]
    FETCHED = OUT / (paths.WALKERS if WALKERS else paths.DOWNLOAD)

    if WALKERS:

        rule synthesise:
            input:
                watch=EPOCH,
            output:
                archive=FETCHED,
            log:
                get_log_path("synthesise"),
            threads: 8
            resources:
                mem_mb=estimate_resource(600),
                runtime=estimate_resource(5, 1),
            params:
                stage=describe_stage("synthesise"),
                walkers=WALKERS,
            message:
                "Generating synthetic walkers"
            script:
                "../scripts/job.py"

    else:

        rule download:
            output:
                directory=directory(FETCHED),
            log:
                get_log_path("download"),
            localrule: True
            resources:
                mem_mb=estimate_resource(200),
                runtime=estimate_resource(240),
            params:
                # New code is no reason to download the same files again.
                stage=describe_stage("download", code=None),
                dataset=SETTINGS["dataset"],
            message:
                "Downloading the dataset"
            script:
                "../scripts/job.py"

    rule index:
        input:
            data=FETCHED,
            watch=EPOCH,
        output:
            index=LISTING / "index.json",
            shard_files=[LISTING / f"{shard}.json" for shard in SHARDS],
        log:
            get_log_path("index"),
        localrule: True
        resources:
            mem_mb=estimate_resource(400, 20),
            runtime=estimate_resource(10),
        params:
            stage=describe_stage("index"),
            dataset=SETTINGS["dataset"],
            watch=len(SHARDS),
        message:
            "Listing the sequences"
        script:
            "../scripts/job.py"
