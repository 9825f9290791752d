# From cells to everything that a reader looks at. Nothing here trains.
from wasspac.report.contents import TABLES
from wasspac.runs.output_names import PAPER_PLOT, SWEEP_PLOT


wildcard_constraints:
    n="|".join(map(str, TABLES)),
    name=f"{PAPER_PLOT}|{SWEEP_PLOT}",


rule table:
    """One of Tables 1-4, from the cells that it prints and no others."""
    input:
        PLAN.cells_of_table,
        settings=SUMMARY.file("tables"),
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
        settings=SUMMARY.digest("tables"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/table.py"


rule latex:
    """A LaTeX document of the four tables."""
    input:
        expand("<preset>/tables/table{n}.tex", n=TABLES),
    output:
        "<preset>/tables/tables.tex",
    log:
        f"<logs>/{SETTINGS.output.name}/latex.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/latex.py"


rule runs:
    """Every cell, in one long table."""
    input:
        PLAN.all_cells,
        settings=SUMMARY.file("tables"),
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
        settings=SUMMARY.digest("tables"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/runs.py"


rule diff:
    """Each of our figures against the paper's, with a verdict."""
    input:
        runs="<preset>/runs.csv",
    output:
        "<preset>/diff.csv",
        report(
            "<preset>/diff.md",
            caption="captions/diff.rst",
            category="Against the paper",
            labels={"file": "diff"},
        ),
        "<preset>/diff.tex",
    log:
        f"<logs>/{SETTINGS.output.name}/diff.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/diff.py"


rule claims:
    """The paper's claims, on its figures and on ours."""
    input:
        runs="<preset>/runs.csv",
    output:
        report(
            "<preset>/claims.md",
            caption="captions/claims.rst",
            category="Against the paper",
            labels={"file": "claims"},
        ),
        "<preset>/claims.tex",
    log:
        f"<logs>/{SETTINGS.output.name}/claims.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/claims.py"


rule figure:
    """Our risks against the paper's, against α or a swept key, or along a stream."""
    input:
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
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/figure.py"


rule tables_section:
    """The report's section with the tables, verdicts, figures and claims."""
    input:
        runs="<preset>/runs.csv",
        figures=PLAN.figures,
    output:
        "<preset>/.sections/tables.json",
    log:
        f"<logs>/{SETTINGS.output.name}/tables_section.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/tables_section.py"


rule html:
    """Join this command's sections, and those of earlier commands, into one page."""
    input:
        sections=SUMMARY.sections,
        models=SUMMARY.model_pages,
        settings=SUMMARY.file("report"),
    output:
        report(
            "<preset>/report.html",
            caption="captions/html.rst",
            category="Tables",
            labels={"table": "all, on one page"},
        ),
    log:
        f"<logs>/{SETTINGS.output.name}/html.log",
    params:
        settings=SUMMARY.digest("report"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"
