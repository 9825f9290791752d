# The target `certify`: the paper's bounds, evaluated.
from wasspac.studies import certify as certificates

CERTIFICATE = JOBS.task(certificates, "certify/{dataset}/seed{seed}.{digest}.json")
DIAGNOSTIC = JOBS.task(certificates, "certify/{dataset}/{model}/{cell}.{digest}.json")
CERTIFY = JOBS.summary("certificates.csv", "certify", certificates)


rule certificate:
    """Train linear models on one shuffle of a dataset, and certify them."""
    input:
        JOBS.inputs_of(CERTIFICATE),
        recheck(CERTIFICATE),
    output:
        "<cells>/certify/{dataset}/seed{seed}.{digest}.json",
    log:
        "<logs>/certify/{dataset}/seed{seed}.{digest}.log",
    benchmark:
        "<benchmarks>/certify/{dataset}/seed{seed}.{digest}.tsv"
    params:
        job=CERTIFICATE,
    resources:
        **request(CERTIFICATE, SETTINGS),
    group:
        if_short(CERTIFICATE, "short_certificate")
    conda:
        ENVIRONMENT
    script:
        "../scripts/task.py"


rule diagnostic:
    """Evaluate the bounds on a model that Algorithm 1 or 2 trained."""
    input:
        JOBS.inputs_of(DIAGNOSTIC),
        recheck(DIAGNOSTIC),
    output:
        "<cells>/certify/{dataset}/{model}/{cell}.{digest}.json",
    log:
        "<logs>/certify/{dataset}/{model}/{cell}.{digest}.log",
    benchmark:
        "<benchmarks>/certify/{dataset}/{model}/{cell}.{digest}.tsv"
    params:
        job=DIAGNOSTIC,
    resources:
        **request(DIAGNOSTIC, SETTINGS),
    group:
        if_short(DIAGNOSTIC, "short_diagnostic")
    conda:
        ENVIRONMENT
    script:
        "../scripts/task.py"


rule certify:
    """The certificates' tables and figure."""
    input:
        JOBS.tasks_of(certificates),
        recheck(CERTIFY),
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
    log:
        f"<logs>/{SETTINGS.output.name}/certify.log",
    params:
        job=CERTIFY,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/study.py"
