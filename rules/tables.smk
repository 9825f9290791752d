# From cells to everything that a reader looks at. Nothing here trains.
TABLE = JOBS.summary("tables/table{n}.md")
LATEX = JOBS.summary("tables/tables.tex")
RUNS = JOBS.summary("runs.csv")
DIFF = JOBS.summary("diff.csv")
CLAIMS = JOBS.summary("claims.md")
FIGURE = JOBS.summary("figures/{name}.png")
HTML = JOBS.summary("report.html")
TABLES = expand("<preset>/{file}", file=["tables/tables.tex", "diff.md", "claims.md", "report.html"])


wildcard_constraints:
    n="[1-4]",
    name=r"paper_against_ours|(risk_against_alpha|online_error)_(linear|nn)|compare_\w+",


rule table:
    """One of Tables 1-4, from the cells that it prints and no others."""
    input:
        JOBS.cells_of_table,
        recheck(TABLE),
    output:
        report(
            "<preset>/tables/table{n}.md",
            caption="captions/table.rst",
            category="Tables",
            labels={"table": "{n}"},
        ),
        "<preset>/tables/table{n}.tex",
    log:
        f"<logs>/{SETTINGS.output.name}/table{{n}}.log",
    params:
        job=TABLE,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/table.py"


rule latex:
    """A LaTeX document of the four tables."""
    input:
        expand("<preset>/tables/table{n}.tex", n=[1, 2, 3, 4]),
        recheck(LATEX),
    output:
        "<preset>/tables/tables.tex",
    log:
        f"<logs>/{SETTINGS.output.name}/latex.log",
    params:
        job=LATEX,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/latex.py"


rule runs:
    """Every cell, in one long table."""
    input:
        JOBS.all_cells,
        recheck(RUNS),
    output:
        report(
            "<preset>/runs.csv",
            caption="captions/runs.rst",
            category="Records",
            labels={"file": "runs.csv"},
        ),
    log:
        f"<logs>/{SETTINGS.output.name}/runs.log",
    params:
        job=RUNS,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/runs.py"


rule diff:
    """Each of our figures against the paper's, with a verdict."""
    input:
        recheck(DIFF),
        runs="<preset>/runs.csv",
    output:
        "<preset>/diff.csv",
        report(
            "<preset>/diff.md",
            caption="captions/diff.rst",
            category="Against the paper",
            labels={"file": "diff"},
        ),
    log:
        f"<logs>/{SETTINGS.output.name}/diff.log",
    params:
        job=DIFF,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/diff.py"


rule claims:
    """The paper's claims, on its figures and on ours."""
    input:
        recheck(CLAIMS),
        runs="<preset>/runs.csv",
    output:
        report(
            "<preset>/claims.md",
            caption="captions/claims.rst",
            category="Against the paper",
            labels={"file": "claims"},
        ),
    log:
        f"<logs>/{SETTINGS.output.name}/claims.log",
    params:
        job=CLAIMS,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/claims.py"


rule figure:
    """Our risks against the paper's, against α or a swept key, or along a stream."""
    input:
        recheck(FIGURE),
        runs="<preset>/runs.csv",
    output:
        report(
            "<preset>/figures/{name}.png",
            caption="captions/figure.rst",
            category="Figures",
            labels={"figure": "{name}"},
        ),
        "<preset>/figures/{name}.pdf",
    log:
        f"<logs>/{SETTINGS.output.name}/{{name}}.log",
    params:
        job=FIGURE,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/figure.py"


rule html:
    """The tables, verdicts, figures and claims, on one self-contained page."""
    input:
        recheck(HTML),
        runs="<preset>/runs.csv",
        figures=JOBS.figures,
        models=JOBS.models,
        sections=expand("<preset>/{file}", file=JOBS.sections_with_tables()),
    output:
        report(
            update("<preset>/report.html"),  # other rules write their sections into it
            caption="captions/html.rst",
            category="Tables",
            labels={"table": "all, on one page"},
        ),
    log:
        f"<logs>/{SETTINGS.output.name}/html.log",
    params:
        job=HTML,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"


rule tables:
    """Another name for `all`."""
    input:
        TABLES,
    localrule: True
