# Online learning: Algorithm 2, and its baseline.
ONLINE = PLAN.job("<cells>/{variant}/{dataset}/{model}/online.csv")


rule online:
    """Algorithm 2: on each row, its loss plus the distance to the previous model."""
    input:
        "<cells>/{variant}/settings.json",
        PLAN.inputs_of(ONLINE),
    output:
        "<cells>/{variant}/{dataset}/{model}/online.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/online.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/online.tsv"
    resources:
        **request(ONLINE, SETTINGS),
    group:
        if_short(ONLINE, "short_online")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"


OGD = PLAN.job("<cells>/{variant}/{dataset}/{model}/ogd.csv")


rule ogd:
    """Online gradient descent: one step on each row's loss."""
    input:
        "<cells>/{variant}/settings.json",
        PLAN.inputs_of(OGD),
    output:
        "<cells>/{variant}/{dataset}/{model}/ogd.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/ogd.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/ogd.tsv"
    resources:
        **request(OGD, SETTINGS),
    group:
        if_short(OGD, "short_ogd")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"
