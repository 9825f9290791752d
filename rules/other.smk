# Methods that the paper does not have.
from wasspac.workflow.wildcards import OTHER_CELL

OTHER = JOBS.cell()


rule other_method:
    """A control or a plugin's method. For instance, `cell` is K4/prior_mean or plugin/knn."""
    input:
        "<cells>/{variant}/{dataset}/data.json",
        JOBS.priors_of(OTHER),
        recheck(OTHER),
    output:
        "<cells>/{variant}/{dataset}/{model}/{cell}.csv",
    wildcard_constraints:
        cell=OTHER_CELL,
    log:
        "<logs>/{variant}/{dataset}/{model}/{cell}.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/{cell}.tsv"
    params:
        job=OTHER,
    resources:
        **request(OTHER, SETTINGS, trains=True),
    group:
        if_short(OTHER, "short_other_method")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"
