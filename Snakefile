# wasspac: raw files → prepared arrays → runs → one long table → tables, diff and report.
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/tables.smk"
include: "rules/certify.smk"
include: "rules/power.smk"


rule all:
    default_target: True
    localrule: True
    input:
        rules.tables.output,
