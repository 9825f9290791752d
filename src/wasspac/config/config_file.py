"""Read a configuration file, with errors that name the line at fault."""

from pathlib import Path
from typing import Any

import yaml

from wasspac.errors import UserError

CONFIG_FILE = Path("config.yaml")


def read_config(path: Path = CONFIG_FILE, as_written: bool = False) -> dict[str, Any]:
    """Read the file's keys. A file that is absent, empty or all comments has no keys.

    With `as_written`, every value stays text.
    """
    if not path.exists():
        return {}
    try:
        config = yaml.load(
            path.read_text(encoding="utf-8"), yaml.BaseLoader if as_written else yaml.SafeLoader
        )
    except yaml.MarkedYAMLError as error:
        marks = (mark for mark in (error.context_mark, error.problem_mark) if mark)
        lines = " to ".join(dict.fromkeys(str(mark.line + 1) for mark in marks))
        raise UserError(
            f"{path}, line {lines}: {error.problem}. Write `key: value`, and indent with spaces"
        ) from None
    except (ValueError, yaml.YAMLError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{path}: {cause}. Save it as YAML, in UTF-8") from None
    if not isinstance(config, dict | None):
        raise UserError(f"{path} must have a `key: value` on each line, as in `preset: paper`")
    return config or {}
