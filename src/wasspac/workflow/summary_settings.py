"""What each summary was made from, in the two forms that Snakemake can see.

A summary is a file under `<results>/<name>/`, and its path does not say which settings made it. So
its rule takes the digest of those settings as a parameter. A copied folder has lost Snakemake's
record of parameters, so the rule also has an input file that is rewritten when the digest changes.
"""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from wasspac.code_digest import package_digest
from wasspac.errors import UserError, plain_errors
from wasspac.files import SCRATCH, digest, sha256, write_text
from wasspac.report.page import SECTIONS, section_file
from wasspac.runs.folder import origin_of
from wasspac.studies import STUDIES
from wasspac.workflow import workarounds
from wasspac.workflow.plan import Planner, Wildcards


class SummarySettings:
    """The settings of each group: `tables`, `model`, `compare`, a study, or `report`."""

    def __init__(self, plan: Planner, workflow: Any) -> None:
        self.plan, self.settings, self.workflow = plan, plan.settings, workflow
        self._digest_of, self._file_of = cache(self._digest), cache(self._file)

    def digest(self, group: str) -> Callable[[Wildcards], str]:
        return plain_errors()(lambda _: self._digest_of(group))

    def file(self, group: str) -> Callable[[Wildcards], str]:
        return plain_errors()(lambda _: str(self._file_of(group)))

    @plain_errors()
    def sections(self, _: Wildcards) -> list[str]:
        """Return the files of the report's sections that this command must bring up to date."""
        names = [name for name in self._sections() if name != "model"]
        return [str(section_file(self.settings.output, name)) for name in names]

    @plain_errors()
    def model_pages(self, wildcards: Wildcards) -> list[str]:
        return self.plan.model_pages(wildcards) if "model" in self._sections() else []

    def forget(self, group: str) -> None:
        """Make the group's summaries out of date, whatever the next command's settings are."""
        self._path(group).unlink(missing_ok=True)

    def _sections(self) -> list[str]:
        # A workflow that imports these rules as a module puts a prefix before their names.
        rules = {
            target.rpartition("_")[2]
            for target in workarounds.targets(self.workflow)
            if "/" not in target
        }
        if rules <= {"all"}:
            rules = {self.settings.target}
        asked = [name for name in ("compare", *STUDIES) if name in rules]
        if asked and not rules & {"all", "html"}:
            return asked
        usual = {
            "model": bool(self.plan.models(None)),
            "tables": not self.plan.is_for_the_model,
            "compare": bool(self.settings.sweep),
            "certify": self.settings.preparation.warm_up is not None,
        }
        return [name for name in SECTIONS if name in asked or usual.get(name)]

    def _digest(self, group: str) -> str:
        """Return a digest of the group's settings and of all of wasspac's code.

        Summaries take only seconds, so any change to the code may rewrite them.
        """
        return digest([self._made_from(group), package_digest()])

    def _made_from(self, group: str) -> Any:
        if group in STUDIES:
            return [task.key for task in self.plan.tasks(group).values()]
        if group == "report":
            others = (name for name in SECTIONS if name not in self._sections())
            files = (section_file(self.settings.output, name) for name in others)
            earlier = [sha256(path) for path in files if path.exists()]
            return [origin_of(self.settings), self._sections(), earlier]
        grid = self.plan.grid
        cells = [(cell.path.as_posix(), cell.alpha) for cell in (*grid.cells, *grid.baselines)]
        also = {
            "tables": self.settings.metric,  # the plots are made from runs.csv alone
            "model": [
                self.settings.delta,
                sorted(self.settings.given & {"alphas", "priors", "epsilons"}),
            ],
            "compare": [self.settings.baseline, self.settings.metric],
        }
        return [cells, also[group]]

    def _path(self, group: str) -> Path:
        return self.settings.output / ".settings" / f"{group}.txt"

    def _file(self, group: str) -> Path:
        path = self._path(group)
        if not self.workflow.is_main_process:  # a cluster's job
            return path
        current = self._digest_of(group)
        if path.exists() and path.read_text(errors="replace").startswith(f"{current}\n"):
            return path
        if workarounds.will_run(self.workflow):
            self.plan.store.check_not_in_use()
        elif workarounds.makes_report():
            raise UserError(
                f"{self.settings.output} does not hold the results of these keys and targets: "
                "name the last run's target, such as certify, or run the same command without "
                "--report first"
            )
        else:  # a dry run leaves the results as they are
            path = SCRATCH / path.name
        # The time makes the content new. Snakemake ignores a newer file that it has seen before.
        write_text(path, f"{current}\n{time.time_ns()}\n")
        return path
