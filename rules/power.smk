# The target `power`: the experiments on power-efficient learning.
from wasspac.studies import power as experiments

POWER_FILES = experiments.files(SETTINGS)
EXPERIMENT = PLAN.job("<cells>/power/{experiment}.{digest}.json")


rule experiment:
    """One experiment on power-efficient learning: a method, a dataset and a seed."""
    input:
        PLAN.inputs_of(EXPERIMENT),
    output:
        "<cells>/power/{experiment}.{digest}.json",
    log:
        "<logs>/power/{experiment}.{digest}.log",
    benchmark:
        "<benchmarks>/power/{experiment}.{digest}.tsv"
    resources:
        **request(EXPERIMENT, SETTINGS),
    group:
        if_short(EXPERIMENT, "short_experiment")
    conda:
        ENVIRONMENT
    script:
        "../scripts/task.py"


rule experiment_tables:
    """The experiments' tables and figures."""
    input:
        PLAN.tasks_of("power"),
        settings=SUMMARY.file("power"),
    output:
        [
            report(path, "captions/power.rst", "Power") if path.endswith(("png", "md")) else path
            for path in expand("<preset>/power/{file}", file=POWER_FILES)
        ],
        "<preset>/.sections/power.json",
    log:
        f"<logs>/{SETTINGS.output.name}/power.log",
    params:
        study="power",
        settings=SUMMARY.digest("power"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/study.py"


rule power:
    """The target: the experiments on power-efficient learning, and the report."""
    input:
        rules.experiment_tables.output,
        "<preset>/report.html",
    localrule: True
