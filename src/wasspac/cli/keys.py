"""`wasspac keys`: every configuration key, as the docs' Markdown or as a JSON schema."""

from wasspac.config import reference


def main(schema: bool) -> None:
    print(reference.json_schema() if schema else reference.markdown(), end="")
