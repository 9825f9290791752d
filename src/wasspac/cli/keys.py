"""`wasspac keys`: every configuration key, as the docs' Markdown or as a JSON schema."""

from wasspac.config import key_reference
from wasspac.errors import UserError
from wasspac.files import WORKFLOW, write_text


def main(schema: bool, write: bool) -> None:
    if not write:
        print(key_reference.json_schema() if schema else key_reference.markdown(), end="")
        return
    page, tables = WORKFLOW / "docs" / "configuration.md", key_reference.markdown()
    if not page.exists():
        raise UserError("--write rewrites a checkout's files: run it in a git clone")
    first_heading = tables.partition("\n")[0]
    write_text(page, page.read_text("utf-8").partition(first_heading)[0] + tables)
    write_text(WORKFLOW / "config.schema.json", key_reference.json_schema())
