"""Join the sections into one page."""

import os
from pathlib import Path

from wasspac.report import page
from wasspac.runs.folder import origin_of
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    page.join(settings.output, origin_of(settings), map(Path, snakemake.input.sections))
    print(f"Open {output}")
    if settings.preset == "demo":
        launcher = os.environ.get("WASSPAC_LAUNCHER", "snakemake --cores all")
        print(f"For the whole paper: {launcher} --config preset=paper")
