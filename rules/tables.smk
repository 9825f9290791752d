# From records to everything that a reader looks at. Nothing here trains.


rule tables:
    """Tables 1-4, the diff against the paper, the claims and the report."""
    input:
        session.results("tables"),
    output:
        session.outputs(
            "tables",
            "runs.csv",
            *expand("tables/table{n}.{kind}", n=[1, 2, 3, 4], kind=["md", "tex"]),
            "tables/tables.tex",
            "diff.csv",
            "diff.md",
            "claims.md",
            "report.html",
        ),
    log:
        session.publish_log("tables"),
    params:
        command=session.command("publish.py"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "{params.command} tables > {log:q}"
