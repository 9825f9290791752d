"""Write what each experiment's folder shows, from its committed records alone."""

from wasspac.answer.contests import records_of
from wasspac.config.experiments import NOTES, Experiment, experiments
from wasspac.files import write_text
from wasspac.render.html import as_html
from wasspac.report import build, page
from wasspac.report.paper import claim_tables, table_files
from wasspac.report.paper.other_backends import other_backend
from wasspac.report.paper.replica_test import ReplicaTest
from wasspac.studies import STUDIES

_ORIGIN = page.Origin([], {})


def write(experiment: Experiment) -> None:
    folder = experiment.folder
    match experiment.shows:
        case "everything":
            build.write_tables(records_of(experiment.name), folder, _ORIGIN)
            write_text(folder / "replica-test.md", _replica_test())
        case "claims":
            table_files.write(records_of(experiment.name), folder / "tables", [1])
            claim_tables.write(records_of(experiment.name), folder)
        case "comparison":
            build.write_comparison(
                records_of(experiment.name), folder, _ORIGIN, experiment.baseline, with_latex=False
            )
        case "study":
            shown = STUDIES[experiment.target].show(folder)
            if experiment.name == "certificates":
                page.write_section(folder.parent, "certify", as_html(shown), _ORIGIN)
    write_text(folder / "README.md", _about(experiment))


def _replica_test() -> str:
    test = ReplicaTest(records_of("paper"))
    torch = other_backend(test.models["linear"].figures, records_of("torch"))
    tables = [test.table(), test.pooled(), test.power(records_of("text")), torch.table()]
    opening = (
        "# Is the paper's run one more replica?\n\n"
        "[The findings](../../docs/results/findings.md#is-the-papers-run-one-more-replica) "
        "explain these tables.\n"
    )
    return "\n".join([opening, *(table.markdown() for table in tables)])


def _about(experiment: Experiment) -> str:
    lines = [f"# {experiment.name}", "", experiment.question, ""]
    lines += [f"`./run --config experiment={experiment.name}` makes these records.", ""]
    notes = (
        NOTES[name].format(one[name]) for one in experiment.sets for name in NOTES if name in one
    )
    lines += [f"{note}\n" for note in dict.fromkeys(notes)]
    if experiment.shows == "everything":
        lines += ["[The report](report.html) gives the answer. The other experiments are:", ""]
        others = (other for other in experiments().values() if other != experiment)
        lines += [f"- [{other.name}]({other.name}): {other.question}" for other in others]
    return "\n".join(lines).rstrip() + "\n"
