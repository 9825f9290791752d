"""`wasspac keys`: every configuration key, as the docs' Markdown or as a JSON schema."""

from wasspac.config import key_reference


def main(schema: bool) -> None:
    print(key_reference.json_schema() if schema else key_reference.markdown(), end="")
