# wasspac: raw files → prepared data → a cell for each (model, K, ε) → tables, diff and report.
from snakemake.utils import min_version

min_version("9.27")


report: "rules/captions/workflow.rst"


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/batch.smk"
include: "rules/online.smk"
include: "rules/other.smk"
include: "rules/model.smk"
include: "rules/tables.smk"
include: "rules/verify.smk"
include: "rules/compare.smk"
include: "rules/certify.smk"
include: "rules/theory.smk"
include: "rules/power.smk"
include: "rules/reference.smk"


rule all:
    """Tables 1-4, the diff against the paper, the claims and the report; or a model of your data."""
    default_target: True
    localrule: True
    input:
        PLAN.summaries if SETTINGS.target == "all" else getattr(rules, SETTINGS.target).input,
