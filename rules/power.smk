# The target `power`: the experiments on power-efficient learning.
from wasspac.studies import power as experiments

EXPERIMENT = JOBS.task(experiments, "power/{experiment}.{digest}.json")
POWER_FILES = experiments.files(SETTINGS)
POWER = JOBS.summary(f"power/{POWER_FILES[0]}", "power", experiments)


rule experiment:
    """One experiment on power-efficient learning: a method, a dataset and a seed."""
    input:
        JOBS.inputs_of(EXPERIMENT),
        recheck(EXPERIMENT),
    output:
        "<cells>/power/{experiment}.{digest}.json",
    log:
        "<logs>/power/{experiment}.{digest}.log",
    benchmark:
        "<benchmarks>/power/{experiment}.{digest}.tsv"
    params:
        job=EXPERIMENT,
    resources:
        **request(EXPERIMENT, SETTINGS),
    group:
        if_short(EXPERIMENT, "short_experiment")
    conda:
        ENVIRONMENT
    script:
        "../scripts/task.py"


rule power:
    """The experiments' tables and figures."""
    input:
        JOBS.tasks_of(experiments),
        recheck(POWER),
    output:
        [
            report(path, "captions/power.rst", "Power") if path.endswith(("png", "md")) else path
            for path in expand("<preset>/power/{file}", file=POWER_FILES)
        ],
    log:
        f"<logs>/{SETTINGS.output.name}/power.log",
    params:
        job=POWER,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/study.py"
