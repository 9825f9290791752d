# The target `power`: the experiments on power-efficient learning.


use rule certify_task as power_task with:
    output:
        session.receipt("power_task"),
    log:
        session.log("power_task"),


rule power:
    """The experiments' tables and figures."""
    input:
        session.results("power"),
    output:
        session.outputs("power"),
    log:
        session.publish_log("power"),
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
        "{params.command} power > {log:q}"
