# The target `compare`: an experiment of one's own.


rule comparison:
    """Each method, at each point of a sweep, against a baseline: paired tests and figures."""
    input:
        runs="<preset>/runs.csv",
        figures=PLAN.figures_compared,
        settings=SUMMARY.file("compare"),
    output:
        "<preset>/compare.csv",
        report(
            "<preset>/tables/compare.md",
            caption="captions/compare.rst",
            category="Tables",
            labels={"table": "comparison"},
        ),
        "<preset>/tables/compare.tex",
        "<preset>/.sections/compare.json",
    log:
        f"<logs>/{SETTINGS.output.name}/compare.log",
    params:
        settings=SUMMARY.digest("compare"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/compare.py"


rule compare:
    """The target: the comparison, and the report."""
    input:
        rules.comparison.output,
        "<preset>/report.html",
    localrule: True
