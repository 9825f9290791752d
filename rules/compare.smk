# The target `compare`: an experiment of one's own.
COMPARE = JOBS.summary("compare.csv", "compare")


rule compare:
    """Each method, at each point of a sweep, against a baseline: paired tests and figures."""
    input:
        recheck(COMPARE),
        runs="<preset>/runs.csv",
        figures=JOBS.figures_compared,
    output:
        "<preset>/compare.csv",
        report(
            "<preset>/tables/compare.md",
            caption="captions/compare.rst",
            category="Tables",
            labels={"table": "comparison"},
        ),
        "<preset>/tables/compare.tex",
    log:
        f"<logs>/{SETTINGS.output.name}/compare.log",
    params:
        job=COMPARE,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/compare.py"
