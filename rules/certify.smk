# The target `certify`: the paper's bounds, evaluated.
CERTIFICATE = PLAN.job("<cells>/certify/{dataset}/seed{seed}.{digest}.json")


rule certificate:
    """Train linear models on one shuffle of a dataset, and certify them."""
    input:
        PLAN.inputs_of(CERTIFICATE),
    output:
        "<cells>/certify/{dataset}/seed{seed}.{digest}.json",
    log:
        "<logs>/certify/{dataset}/seed{seed}.{digest}.log",
    benchmark:
        "<benchmarks>/certify/{dataset}/seed{seed}.{digest}.tsv"
    resources:
        **request(CERTIFICATE, SETTINGS),
    group:
        if_short(CERTIFICATE, "short_certificate")
    conda:
        ENVIRONMENT
    script:
        "../scripts/task.py"


DIAGNOSTIC = PLAN.job("<cells>/certify/{dataset}/{model}/{cell}.{digest}.json")


rule diagnostic:
    """Evaluate the bounds on a model that Algorithm 1 or 2 trained."""
    input:
        PLAN.inputs_of(DIAGNOSTIC),
    output:
        "<cells>/certify/{dataset}/{model}/{cell}.{digest}.json",
    log:
        "<logs>/certify/{dataset}/{model}/{cell}.{digest}.log",
    benchmark:
        "<benchmarks>/certify/{dataset}/{model}/{cell}.{digest}.tsv"
    resources:
        **request(DIAGNOSTIC, SETTINGS),
    group:
        if_short(DIAGNOSTIC, "short_diagnostic")
    conda:
        ENVIRONMENT
    script:
        "../scripts/task.py"


rule certificate_tables:
    """The certificates' tables and figure."""
    input:
        PLAN.tasks_of("certify"),
        settings=SUMMARY.file("certify"),
    output:
        "<preset>/certificates.csv",
        "<preset>/certificate_ideas.csv",
        report(
            "<preset>/tables/certificates.md",
            caption="captions/certificates.rst",
            category="Certificates",
            labels={"file": "tables"},
        ),
        "<preset>/tables/certificates.tex",
        report(
            "<preset>/figures/certificates.png",
            caption="captions/certificates.rst",
            category="Certificates",
            labels={"file": "figure"},
        ),
        "<preset>/figures/certificates.pdf",
        "<preset>/.sections/certify.json",
    log:
        f"<logs>/{SETTINGS.output.name}/certify.log",
    params:
        study="certify",
        settings=SUMMARY.digest("certify"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/study.py"


rule certify:
    """The target: certificates from the paper's theorems, and the report."""
    input:
        rules.certificate_tables.output,
        "<preset>/report.html",
    localrule: True
