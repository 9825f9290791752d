# The target `theory`: the paper's bounds, against risks that are known.
from wasspac.studies import theory as simulations

SIMULATION = PLAN.job("<cells>/theory/{simulation}.{digest}.json")


rule simulation:
    """Many samples of a heavy-tailed regression, at one setting, with each bound on each."""
    output:
        "<cells>/theory/{simulation}.{digest}.json",
    log:
        "<logs>/theory/{simulation}.{digest}.log",
    benchmark:
        "<benchmarks>/theory/{simulation}.{digest}.tsv"
    resources:
        **request(SIMULATION, SETTINGS),
    group:
        if_short(SIMULATION, "short_simulation")
    conda:
        ENVIRONMENT
    script:
        "../scripts/task.py"


rule simulation_tables:
    """How often each bound misses, and how tight it is."""
    input:
        PLAN.tasks_of("theory"),
        settings=SUMMARY.file("theory"),
    output:
        expand("<preset>/theory/{name}.csv", name=simulations.RECORDS),
        "<preset>/theory/tables.tex",
        expand("<preset>/theory/{figure}.pdf", figure=simulations.FIGURES),
        [
            report(f"<preset>/theory/{file}", "captions/theory.rst", "Theory")
            for file in ["tables.md", *expand("{figure}.png", figure=simulations.FIGURES)]
        ],
        "<preset>/.sections/theory.json",
    log:
        f"<logs>/{SETTINGS.output.name}/theory.log",
    params:
        study="theory",
        settings=SUMMARY.digest("theory"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/study.py"


rule theory:
    """The target: the bounds in simulations, and the report."""
    input:
        rules.simulation_tables.output,
        "<preset>/report.html",
    localrule: True
