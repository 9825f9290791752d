# Methods that the paper does not have.
from wasspac.runs.cell_paths import OTHER_CELL

OTHER = PLAN.job("<cells>/{variant}/{dataset}/{model}/{cell}.csv")


rule other_method:
    """A control or a plugin's method. For instance, `cell` is K4/prior_mean or plugin/knn."""
    input:
        "<cells>/{variant}/settings.json",
        PLAN.inputs_of(OTHER),
    output:
        "<cells>/{variant}/{dataset}/{model}/{cell}.csv",
    wildcard_constraints:
        cell=OTHER_CELL,
    log:
        "<logs>/{variant}/{dataset}/{model}/{cell}.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/{model}/{cell}.tsv"
    resources:
        **request(OTHER, SETTINGS),
    group:
        if_short(OTHER, "short_other_method")
    conda:
        ENVIRONMENT
    script:
        "../scripts/train.py"
