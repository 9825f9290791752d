# The target `theory`: the paper's bounds, against risks that are known.
from wasspac.studies import theory as simulations

SIMULATION = JOBS.task(simulations, "theory/{simulation}.{digest}.json")
THEORY = JOBS.summary("theory/bounds.csv", "theory", simulations)


rule simulation:
    """Many samples of a heavy-tailed regression, at one setting, with each bound on each."""
    input:
        recheck(SIMULATION),
    output:
        "<cells>/theory/{simulation}.{digest}.json",
    log:
        "<logs>/theory/{simulation}.{digest}.log",
    benchmark:
        "<benchmarks>/theory/{simulation}.{digest}.tsv"
    params:
        job=SIMULATION,
    resources:
        **request(SIMULATION, SETTINGS),
    group:
        if_short(SIMULATION, "short_simulation")
    conda:
        ENVIRONMENT
    script:
        "../scripts/task.py"


rule theory:
    """How often each bound misses, and how tight it is."""
    input:
        JOBS.tasks_of(simulations),
        recheck(THEORY),
    output:
        "<preset>/theory/bounds.csv",
        "<preset>/theory/tables.tex",
        expand("<preset>/theory/{figure}.pdf", figure=simulations.FIGURES),
        [
            report(f"<preset>/theory/{file}", "captions/theory.rst", "Theory")
            for file in ["tables.md", *expand("{figure}.png", figure=simulations.FIGURES)]
        ],
    log:
        f"<logs>/{SETTINGS.output.name}/theory.log",
    params:
        job=THEORY,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/study.py"
