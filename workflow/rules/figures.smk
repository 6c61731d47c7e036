# Scores and features to figures, and figures to the report.

# One rule per experiment: importing matplotlib takes longer than drawing a figure.
for name, figures in plan["figures"].items():

    rule:
        name:
            f"figures_{name}"
        input:
            **get_figure_inputs(name),
        output:
            **{suffix: list_figure_files(name, suffix) for suffix in paths.FIGURE_SUFFIXES},
        log:
            get_log_path(f"figures/{name}"),
        localrule: True
        resources:
            mem_mb=estimate_resource(500, 1),
            runtime=estimate_resource(5),
        params:
            stage=describe_stage("figures"),
            names=figures["kinds"],
            settings=figures["settings"],
            synthetic=plan["synthetic"],
        message:
            f"Drawing the figures of {name}"
        script:
            "../scripts/job.py"


rule report:
    input:
        scores=SCORES,
        figures=[path for name in plan["figures"] for path in list_figure_files(name, "png")],
        sequences=OUT / paths.SEQUENCES,
        index=LISTING / "index.json",
    output:
        report=OUT / paths.REPORT,
    log:
        get_log_path("report"),
    localrule: True
    resources:
        mem_mb=estimate_resource(300, 2),
        runtime=estimate_resource(5),
    params:
        stage=describe_stage("report"),
        study=SETTINGS,
        skipped=make_verbatim(plan["skipped"]),
        versions=plan["versions"],
    message:
        "Writing report.html"
    script:
        "../scripts/job.py"
