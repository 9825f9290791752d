# Each job trains a bundle of runs. The four rules differ only in which runs they are given.


rule priors:
    """Algorithm 1's priors, each blind to one block and shared by every ε."""
    input:
        session.needs,
    output:
        session.receipt("priors"),
    log:
        session.log("priors"),
    params:
        command=session.command("train.py"),
    threads: 1
    resources:
        mem_mb=session.mem_mb,
        runtime=session.runtime,
        **session.placement(trains=True),
    group:
        session.group
    conda:
        ENVIRONMENT
    shell:
        "{params.command} {wildcards.goal} {wildcards.key}"


use rule priors as posteriors with:
    output:
        session.receipt("posteriors"),
    log:
        session.log("posteriors"),


use rule priors as baselines with:
    output:
        session.receipt("baselines"),
    log:
        session.log("baselines"),


use rule priors as online with:
    output:
        session.receipt("online"),
    log:
        session.log("online"),
