"""Join the sections into one page."""

import os
from pathlib import Path

from wasspac.report import page
from wasspac.runs.folder import origin_of
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    if pages := [Path(path).read_text("utf-8") for path in snakemake.input.models]:
        page.write_section(settings.output, "model", "\n".join(pages), origin_of(settings))
    page.join(settings.output, origin_of(settings), map(Path, snakemake.input.sections))
    print(f"Open {output}")
    if settings.preset == "demo":
        launcher = os.environ.get("WASSPAC_LAUNCHER", "snakemake --cores all")
        print(f"For the whole paper: {launcher} --config preset=paper")
