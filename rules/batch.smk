# Batch learning: Algorithm 1, and its baselines.
PRIORS = PLAN.job("<cells>/{variant}/{dataset}/{model}/K{K}/priors.{shard}.csv")


rule priors:
    """Algorithm 1, first half: a shard of the K priors, each blind to one block."""
    input:
        "<cells>/{variant}/settings.json",
        PLAN.inputs_of(PRIORS),
    output:
        "<cells>/{variant}/{dataset}/{model}/K{K}/priors.{shard}.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/K{K}/priors.{shard}.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/K{K}/priors.{shard}.tsv"
    resources:
        **request(PRIORS, SETTINGS),
    group:
        if_short(PRIORS, "short_priors")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"


POSTERIOR = PLAN.job("<cells>/{variant}/{dataset}/{model}/K{K}/eps_{eps}/posterior.csv")


rule posterior:
    """Algorithm 1, second half: the loss, plus ε times the mean distance to the priors."""
    input:
        "<cells>/{variant}/settings.json",
        PLAN.inputs_of(POSTERIOR),
    output:
        "<cells>/{variant}/{dataset}/{model}/K{K}/eps_{eps}/posterior.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/K{K}/eps_{eps}/posterior.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/K{K}/eps_{eps}/posterior.tsv"
    resources:
        **request(POSTERIOR, SETTINGS),
    group:
        if_short(POSTERIOR, "short_posterior")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"


ERM = PLAN.job("<cells>/{variant}/{dataset}/{model}/erm.csv")


rule erm:
    """Empirical risk minimisation: the loss alone."""
    input:
        "<cells>/{variant}/settings.json",
        PLAN.inputs_of(ERM),
    output:
        "<cells>/{variant}/{dataset}/{model}/erm.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/erm.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/erm.tsv"
    resources:
        **request(ERM, SETTINGS),
    group:
        if_short(ERM, "short_erm")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"


WEIGHT_DECAY = PLAN.job("<cells>/{variant}/{dataset}/{model}/eps_{eps}/weight_decay.csv")


rule weight_decay:
    """The loss, plus ε times the norm of the weights."""
    input:
        "<cells>/{variant}/settings.json",
        PLAN.inputs_of(WEIGHT_DECAY),
    output:
        "<cells>/{variant}/{dataset}/{model}/eps_{eps}/weight_decay.csv",
    log:
        "<logs>/{variant}/{dataset}/{model}/eps_{eps}/weight_decay.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/eps_{eps}/weight_decay.tsv"
    resources:
        **request(WEIGHT_DECAY, SETTINGS),
    group:
        if_short(WEIGHT_DECAY, "short_weight_decay")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"
