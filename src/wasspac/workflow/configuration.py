"""Build checked settings from Snakemake's `config` and the command's targets."""

import json
import re
from collections.abc import Collection, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from wasspac.config.presets import PRESETS
from wasspac.config.settings import Settings
from wasspac.config.source import SOURCE_KEYS
from wasspac.errors import UserError
from wasspac.files import SCRATCH
from wasspac.runs.output_names import RESERVED

LAST_CONFIG = SCRATCH / "last-config.json"
TEXT_KEYS = {*SOURCE_KEYS, "name", "results", "mirror", "plugin", "account", "partition"}
"""For these keys, `01` and `1` are different values."""


def keys_of_the_last_run() -> dict[str, Any]:
    """Return the configuration of the last run from this working folder, for `--report`."""
    return json.loads(LAST_CONFIG.read_bytes()) if LAST_CONFIG.exists() else {}


def settings_for(
    config: MutableMapping[str, Any], targets: Collection[str], on_node: bool
) -> Settings:
    """Check the configuration. What is inferred here goes into `config`, which the scripts read."""
    settings = Settings.from_config(config)
    if on_node and settings.device != "cpu":
        config["device"] = "cuda"  # a cluster gives a job one GPU, and numbers it 0
    for name in [] if on_node else _output_folders(settings, targets):
        if name == settings.output.name:
            continue
        if name not in PRESETS or settings.given & {"preset", "name", "data"}:
            key = "preset" if name in PRESETS and not settings.given & {"name", "data"} else "name"
            raise UserError(
                f"a target is in {settings.results / name}, but these settings write to "
                f"{settings.output}: add --config {key}={name}, with that run's other keys"
            )
        config["preset"] = name
        settings = Settings.from_config(config)
    return Settings.from_config(config)


def check_text_is_kept(config: Mapping[str, Any], written: Mapping[str, Any]) -> None:
    """Refuse a name that Snakemake or YAML has turned into another number, as `01` into 1."""
    for key in sorted(TEXT_KEYS & set(written) & set(config) - {"max_cells"}):
        value, text = config[key], str(written[key]).strip("'\"")
        if type(value) in (int, float) and str(value) != text:
            raise UserError(
                f'{key}={text} was read as the number {value}. Write {key}: "{text}" in '
                "config.yaml, with the quotes, or use `wasspac run --config`, which keeps the text"
            )


def _output_folders(settings: Settings, targets: Collection[str]) -> list[str]:
    """Return the output folders under `results` whose summaries are among the targets."""
    paths = (Path(target) for target in targets)
    parts = (
        p.relative_to(settings.results).parts for p in paths if p.is_relative_to(settings.results)
    )
    return sorted({p[0] for p in parts if p and re.fullmatch(RESERVED, "/".join(p[1:]))})
