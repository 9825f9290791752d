# Raw files, then arrays in the unit ball.


rule fetch:
    """Download on the submitting host: cluster nodes are often offline."""
    input:
        session.needs,
    output:
        session.receipt("fetch"),
    log:
        session.log("fetch"),
    params:
        command=session.command("fetch.py"),
    threads: 1
    resources:
        mem_mb=session.mem_mb,
        runtime=session.runtime,
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "{params.command} {wildcards.goal} {wildcards.key}"


rule prepare:
    """Normalise into the unit ball, and split."""
    input:
        session.needs,
    output:
        session.receipt("prepare"),
    log:
        session.log("prepare"),
    params:
        command=session.command("prepare.py"),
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
