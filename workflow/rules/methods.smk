# Features to models and distances.


rule kernels:
    input:
        unpack(lambda wildcards: get_store_inputs(get_variant(wildcards)[1]["store"])),
    output:
        kernels=OUT / paths.KERNELS,
    log:
        get_log_path("kernels/{variant}/{dimension}"),
    resources:
        mem_mb=estimate_resource(400, 150, power=0.5),
        runtime=estimate_resource(5, 1),
    params:
        stage=describe_stage("kernels"),
        protocol=lambda wildcards: get_variant(wildcards)[0]["protocol"],
        watch=lambda wildcards: get_variant(wildcards)[0]["partition"],
    message:
        "Computing the Grassmann kernels of {wildcards.variant}"
    script:
        "../scripts/job.py"


rule tune:
    input:
        unpack(get_method_inputs),
    output:
        choices=OUT / paths.TUNING,
    log:
        get_log_path("tune/{experiment}/{method}"),
    threads: get_method_threads
    resources:
        mem_mb=estimate_method_memory,
        runtime=estimate_method_runtime,
        gpu=get_method_gpus,
    params:
        stage=lambda wildcards: describe_stage(
            "tune", search_path=get_run(wildcards)["search_path"]
        ),
        protocol=get_experiment_value("protocol"),
        method=lambda wildcards: get_run(wildcards)["method"],
        watch=get_experiment_value("partition"),
    message:
        "Cross-validating {wildcards.method} in {wildcards.experiment}"
    script:
        "../scripts/job.py"


rule train:
    input:
        unpack(get_method_inputs),
        choices=list_tuning_files,
    output:
        models=OUT / paths.MODELS,
        distances=OUT / paths.DISTANCES,
    log:
        get_log_path("train/{experiment}/{method}"),
    threads: get_method_threads
    resources:
        mem_mb=estimate_method_memory,
        runtime=estimate_method_runtime,
        gpu=get_method_gpus,
    params:
        stage=lambda wildcards: describe_stage(
            "train", search_path=get_run(wildcards)["search_path"]
        ),
        protocol=get_experiment_value("protocol"),
        method=lambda wildcards: get_run(wildcards)["method"],
        watch=get_experiment_value("partition"),
    message:
        "Training and matching {wildcards.method} in {wildcards.experiment}"
    script:
        "../scripts/job.py"
