"""`wasspac run`: start Snakemake on the packaged workflow, after tidying the arguments."""

import os
import re
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wasspac.config.config_file import read_config
from wasspac.config.settings import KEYS, check_names, split_setting
from wasspac.errors import UserError, unknown
from wasspac.files import SCRATCH, WORKFLOW, digest, write_plain_json
from wasspac.workflow.workarounds import use_a_writable_cache

TARGETS = ("all", "verify", "compare", "certify", "theory", "power", "reference", "reproduce")
_SETS_PARALLELISM = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")


def rules() -> list[str]:
    files = [WORKFLOW / "Snakefile", *WORKFLOW.glob("rules/*.smk")]
    return [
        name for file in files for name in re.findall(r"^rule (\w+)", file.read_text("utf-8"), re.M)
    ]


class Command(NamedTuple):
    """The words of a command, sorted by kind."""

    targets: list[str]
    config: dict[str, str]
    files: list[str]
    """The configuration files."""
    options: list[str]
    """Snakemake's own options."""


def parse(words: Sequence[str]) -> Command:
    targets: list[str] = []
    rest: list[str] = []
    files: list[str] = []
    config: dict[str, str] = {}
    option = ""
    for word in words:
        if word.startswith(("--config=", "--configfile=", "--configfiles=")):
            option, _, word = word.partition("=")
        if word.startswith("-"):
            option = word
            if word not in ("--config", "-C", "--configfile", "--configfiles"):
                rest.append(word)
        elif option in ("--config", "-C", "") and "=" in word:
            config.update([split_setting(word)])
        elif option in ("--config", "-C", ""):
            if word not in (*TARGETS, *rules()) and os.sep not in word:
                if config or word in KEYS:
                    split_setting(word)
                raise unknown("target", word, TARGETS)
            targets.append(word)
        elif option.startswith("--configfile"):
            read_config(Path(word))  # Snakemake would not say where a broken file is wrong
            files.append(word)
        elif option == "--profile" and not Path(word).exists():
            shipped = WORKFLOW / "profiles" / Path(word).name
            rest.append(str(shipped) if shipped.is_dir() else word)
        else:
            rest.append(word)
    return Command(targets, config, files, rest)


def snakemake_arguments(command: Command) -> list[str]:
    """Gather every `--config` into one file, which keeps its values as text.

    Snakemake would keep only the last `--config`, take a target after it for a setting, and read
    `label=01` as 1.
    """
    config, files, rest = command.config, [*command.files], [*command.options]
    if not any(word.startswith(_SETS_PARALLELISM) for word in rest):
        rest += ["--cores", "all"]
    if config and not files:  # a mistaken key is then known without waiting for Snakemake to start
        check_names([*config, *read_config()])
    if config:
        files.append(str(SCRATCH.absolute() / f"config-{digest(config)}.json"))
        write_plain_json(Path(files[-1]), config)
    if files:
        rest += ["--configfiles", *files]
    return [*command.targets, "--snakefile", str(WORKFLOW / "Snakefile"), *rest]


def main(words: Sequence[str]) -> None:
    """Hand this process to Snakemake, which then gets the signals and sets the exit status."""
    os.environ.setdefault("WASSPAC_LAUNCHER", "wasspac run")
    os.environ["WASSPAC_QUIET"] = "1"  # for the logger
    use_a_writable_cache(SCRATCH / "cache")
    command = parse(words)
    if "reproduce" in command.targets:
        from wasspac.workflow.reproduce import reproduce

        filed = (read_config(Path(file), as_written=True) for file in command.files)
        config = {name: value for keys in filed for name, value in keys.items()}
        sys.exit(reproduce(config | command.config, command.options))
    if "reference" in command.targets and not (WORKFLOW / "README.md").exists():
        raise UserError("the target reference rewrites a checkout's files: run it in a git clone")
    sys.argv = ["snakemake", *snakemake_arguments(command)]
    runpy.run_module("snakemake", run_name="__main__")
