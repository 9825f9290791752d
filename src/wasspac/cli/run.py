"""`wasspac run`: start Snakemake on the packaged workflow, after tidying the arguments."""

import os
import re
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from wasspac.config.config_file import read_config
from wasspac.config.settings import KEYS, check_names, split_setting
from wasspac.errors import unknown
from wasspac.files import SCRATCH, digest, write_plain_json
from wasspac.workflow.workarounds import use_a_writable_cache

TARGETS = ("all", "verify", "compare", "certify", "theory", "power")
_SETS_PARALLELISM = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")


def workflow_folder() -> Path:
    """Return the Snakefile's folder: inside the package in a wheel, or the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "snakemake" if (package / "snakemake").is_dir() else package.parents[1]


def rules() -> list[str]:
    files = [workflow_folder() / "Snakefile", *workflow_folder().glob("rules/*.smk")]
    return [
        name for file in files for name in re.findall(r"^rule (\w+)", file.read_text("utf-8"), re.M)
    ]


def snakemake_arguments(words: Sequence[str]) -> list[str]:
    """Gather every `--config` into one file, which keeps its values as text.

    Snakemake would keep only the last `--config`, take a target after it for a setting, and read
    `label=01` as 1.
    """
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
            if word not in rules() and os.sep not in word:
                if config or word in KEYS:
                    split_setting(word)
                raise unknown("target", word, TARGETS)
            targets.append(word)
        elif option.startswith("--configfile"):
            read_config(Path(word))  # Snakemake would not say where a broken file is wrong
            files.append(word)
        elif option == "--profile" and not Path(word).exists():
            shipped = workflow_folder() / "profiles" / Path(word).name
            rest.append(str(shipped) if shipped.is_dir() else word)
        else:
            rest.append(word)
    if not any(word.startswith(_SETS_PARALLELISM) for word in rest):
        rest += ["--cores", "all"]
    if config and not files:  # a mistaken key is then known without waiting for Snakemake to start
        check_names([*config, *read_config()])
    if config:
        files.append(str(SCRATCH.absolute() / f"config-{digest(config)}.json"))
        write_plain_json(Path(files[-1]), config)
    if files:
        rest += ["--configfiles", *files]
    return [*targets, "--snakefile", str(workflow_folder() / "Snakefile"), *rest]


def main(words: Sequence[str]) -> None:
    """Hand this process to Snakemake, which then gets the signals and sets the exit status."""
    os.environ.setdefault("WASSPAC_LAUNCHER", "wasspac run")
    use_a_writable_cache(SCRATCH / "cache")
    sys.argv = ["snakemake", *snakemake_arguments(words)]
    runpy.run_module("snakemake", run_name="__main__")
