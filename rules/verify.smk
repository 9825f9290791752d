# The target `verify`: are the committed records what this code computes?


# Snakemake always runs a target that has no output, so every command draws afresh. The table is
# declared as a log, since Snakemake deletes a failed job's outputs and a mismatch fails this job.
rule verify:
    """The target: train a random draw of the committed records again, and compare every digit."""
    log:
        "<logs>/verify.log",
        table="<preset>/verify.csv",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/verify.py"
