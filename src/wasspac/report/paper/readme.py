"""Put the report's opening into the README. After the committed records change, run:

python -m wasspac.report.paper.readme results/reference README.md
"""

import os
import sys
from pathlib import Path

from wasspac.errors import UserError, plain_errors
from wasspac.files import write_text
from wasspac.report import points
from wasspac.report.paper import diff
from wasspac.report.paper.fair_test import FairTests
from wasspac.report.paper.findings import Parts
from wasspac.report.paper.opening import opening
from wasspac.report.paper.replica_test import ReplicaTest
from wasspac.report.reading import read_runs

START = "<!-- From here to the next mark, wasspac.report.paper.readme writes the text. -->\n"
END = "<!-- The computed text ends here. -->\n"


def refreshed(readme: Path, records: Path) -> str:
    """Return the README's text, with the opening of the report in `records` between its marks."""
    before, _, rest = readme.read_text().partition(START)
    if END not in rest:
        raise UserError(f"{readme} lacks the marks: add {START.strip()} and {END.strip()}")
    runs, parts = points.at_one_point(read_runs(records)), Parts.under(records)
    test, fair = ReplicaTest(runs, parts.runs.values()), FairTests(parts.runs)
    folder = Path(os.path.relpath(records, readme.parent)).as_posix()
    lines = []
    for point in opening(runs, diff.compare(runs), test, fair, parts):
        link = f" [Evidence]({folder}/{point.link})" if point.link else ""
        lines.append(f"- **{point.question}** {point.answer}{link}\n")
    return "".join([before, START, *lines, END, rest.partition(END)[2]])


if __name__ == "__main__":
    with plain_errors():
        if len(sys.argv) != 3:
            raise UserError("name the folder of records, and then the README")
        write_text(Path(sys.argv[2]), refreshed(Path(sys.argv[2]), Path(sys.argv[1])))
