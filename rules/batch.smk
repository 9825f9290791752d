# Batch learning: Algorithm 1, and its baselines.
PRIORS = JOBS.cell("prior")
POSTERIOR = JOBS.cell("batch")
ERM = JOBS.cell("erm")
WEIGHT_DECAY = JOBS.cell("l2")


rule priors:
    """Algorithm 1, first half: a shard of the K priors, each blind to one block."""
    input:
        "<cells>/{variant}/{dataset}/data.json",
        recheck(PRIORS),
    output:
        "<cells>/{variant}/{dataset}/{model}/K{K}/priors.{shard}.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/K{K}/priors.{shard}.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/K{K}/priors.{shard}.tsv"
    params:
        job=PRIORS,
    resources:
        **request(PRIORS, SETTINGS, trains=True),
    group:
        if_short(PRIORS, "short_priors")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"


rule posterior:
    """Algorithm 1, second half: the loss, plus ε times the mean distance to the priors."""
    input:
        "<cells>/{variant}/{dataset}/data.json",
        JOBS.priors_of(POSTERIOR),
        recheck(POSTERIOR),
    output:
        "<cells>/{variant}/{dataset}/{model}/K{K}/eps_{eps}/posterior.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/K{K}/eps_{eps}/posterior.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/K{K}/eps_{eps}/posterior.tsv"
    params:
        job=POSTERIOR,
    resources:
        **request(POSTERIOR, SETTINGS, trains=True),
    group:
        if_short(POSTERIOR, "short_posterior")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"


rule erm:
    """Empirical risk minimisation: the loss alone."""
    input:
        "<cells>/{variant}/{dataset}/data.json",
        recheck(ERM),
    output:
        "<cells>/{variant}/{dataset}/{model}/erm.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/erm.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/erm.tsv"
    params:
        job=ERM,
    resources:
        **request(ERM, SETTINGS, trains=True),
    group:
        if_short(ERM, "short_erm")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"


rule weight_decay:
    """The loss, plus ε times the norm of the weights."""
    input:
        "<cells>/{variant}/{dataset}/data.json",
        recheck(WEIGHT_DECAY),
    output:
        "<cells>/{variant}/{dataset}/{model}/eps_{eps}/weight_decay.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/eps_{eps}/weight_decay.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/eps_{eps}/weight_decay.tsv"
    params:
        job=WEIGHT_DECAY,
    resources:
        **request(WEIGHT_DECAY, SETTINGS, trains=True),
    group:
        if_short(WEIGHT_DECAY, "short_weight_decay")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"
