# Rewrites the tables and verdicts of docs/results.md, from the studies in docs/results.yaml:
#
#   snakemake --snakefile workflow/results.smk --cores 8 --config data=DIRECTORY

from gaitpipe.study.yaml_text import read_yaml

DOCS = Path(workflow.basedir).parent / "docs"
RESULTS = Path(config.get("out", "results/page")).resolve()
STUDIES = read_yaml(DOCS / "results.yaml")

for name, settings in STUDIES.items():
    prefix = f"{name}_"
    settings["out"] = str(RESULTS / name)
    settings["data"] = str(Path(config["data"], settings["data"]))

    module:
        name: name
        snakefile:
            "Snakefile"
        config:
            settings

    use rule * from name as prefix*


rule results:
    default_target: True
    input:
        [RESULTS / name / "metrics.csv" for name in STUDIES],
        [getattr(rules, f"{name}_metrics").input.scores for name in STUDIES],
    log:
        RESULTS / "results.log",
    params:
        page=str(DOCS / "results.md"),
        results=str(RESULTS),
    script:
        "scripts/results_page.py"
