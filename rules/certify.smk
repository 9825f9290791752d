# The target `certify`: the paper's bounds, evaluated.


rule certify_task:
    """Certify one dataset on one seed, or evaluate the bounds on one trained model."""
    input:
        session.needs,
    output:
        session.receipt("certify_task"),
    log:
        session.log("certify_task"),
    params:
        command=session.command("study.py"),
    threads: 1
    resources:
        mem_mb=session.mem_mb,
        runtime=session.runtime,
        **session.placement(),
    group:
        session.group
    conda:
        ENVIRONMENT
    shell:
        "{params.command} {wildcards.goal} {wildcards.key}"


rule certify:
    """The certificates' table and figure."""
    input:
        session.results("certify"),
    output:
        session.outputs("certify", "certificates.csv"),
    log:
        session.publish_log("certify"),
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
        "{params.command} certify > {log:q}"
