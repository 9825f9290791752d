"""The work of the rule `model`."""

from pathlib import Path

from wasspac.config.settings import Settings
from wasspac.files import write_arrays, write_text
from wasspac.model.archive import as_arrays
from wasspac.render.table import wrapped
from wasspac.report.model_page.model_section import ModelPage
from wasspac.runs.final_model import final_model
from wasspac.runs.trainer import Trainer
from wasspac.wording import warning
from wasspac.workflow.plan import Planner


def write_model(settings: Settings, output: Path, page_file: Path) -> str:
    """Write the model and its page, and return the lines that end the run."""
    plan, trainer = Planner(settings), Trainer(settings)
    members = plan.model_at(output).members
    model, tested = final_model(members, trainer)
    write_arrays(output, as_arrays(model))
    data = members[0][0].run().data
    encoded = trainer.prepare(data).record()
    warnings = [f"{data.name}: {warning(note)}" for note in encoded["warnings"]]
    notes = [*plan.grid.notes[data.name], *encoded["notes"], *warnings]
    page = ModelPage(model, tested)
    write_text(page_file, page.html(output.relative_to(settings.output), notes))
    return wrapped([*warnings, *page.lead(), f"The model is {output}"])
