"""The arguments of `wasspac`. Each command is the function `main` of a module in this package."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from wasspac import __version__
from wasspac.errors import plain_errors
from wasspac.garbage import collect_rarely

DESCRIPTION = """\
Regenerate Tables 1-4 of "Learning via Wasserstein-Based High Probability
Generalisation Bounds" (Viallard et al., NeurIPS 2023), compare them with the
paper, and try its methods on your own data."""
EXAMPLES = """\
examples:
  wasspac run                                     the demo, with no download
  wasspac run --config preset=linear              the linear half of the paper
  wasspac run --config data=wine.csv label=type   your own data
  wasspac run certify                             certificates from the bounds
  wasspac train dataset=yeast method=batch        one cell, epoch by epoch"""
RUN = """\
Run the workflow in this folder, on all cores unless --cores says otherwise.

targets:
  (none)    tables, the diff against the paper, claims and the report
  verify    train random committed records again, and compare every digit
  compare   each method and point of a sweep against a baseline, with tests
  certify   certificates from the paper's theorems
  theory    how often the bounds miss, and how tight they are, in simulations
  power     the experiments on power-efficient learning
  reference rebuild the published tables and plots from the committed records
  reproduce train every published experiment again, and compare the records
  FILE      any one output, such as results/demo/tables/table3.md

`wasspac keys` lists the keys. Every option of Snakemake works too, such as
-n (show the plan only), --keep-going and --profile slurm."""


def parser() -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    top = argparse.ArgumentParser(
        "wasspac", description=DESCRIPTION, epilog=EXAMPLES, formatter_class=raw
    )
    top.add_argument("--version", action="version", version=f"wasspac {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")

    commands.add_parser(
        "run",
        help="run the workflow",
        usage="wasspac run [TARGET] [--config KEY=VALUE ...] [SNAKEMAKE OPTIONS]",
        description=RUN,
        formatter_class=raw,
    )
    keys = command("keys", "list the configuration keys")
    keys.add_argument("--schema", action="store_true", help="print their JSON schema instead")
    keys.add_argument("--write", action="store_true", help="update the manual and the schema file")

    diff = command("diff", "compare a runs.csv with the paper")
    diff.add_argument("runs", type=Path, help="a runs.csv, its folder, or a folder of cells")
    diff.add_argument(
        "--strict", action="store_true", help="exit with 1 if any cell differs, or none is compared"
    )
    diff.add_argument("--out", type=Path, metavar="FOLDER", help="write diff.csv and diff.md here")

    merge = command("merge", "combine records, and rebuild tables and report from them")
    merge.add_argument(
        "runs",
        type=Path,
        nargs="+",
        help="runs.csv or certificates.csv files, their folders, or folders of cells",
    )
    merge.add_argument("--out", type=Path, metavar="FOLDER", required=True, help="where to write")
    merge.add_argument(
        "--sweep", default="", metavar="KEYS", help="keep runs that differ in these keys, as a,b"
    )
    merge.add_argument(
        "--baseline", default="", metavar="METHODS", help="also compare the methods with these"
    )

    merge.add_argument("--metric", default="", metavar="COLUMNS", help="compare by this column")

    train = command("train", "run one cell, and show its loss, scale and distances by epoch")
    train.add_argument(
        "settings",
        nargs="*",
        metavar="KEY=VALUE",
        help="dataset (or data and label), model, method, alpha, epsilon, or any key of `run`",
    )
    train.add_argument("--lines", type=int, default=20, help="epochs to show (default: 20)")

    predict = command("predict", "apply a model trained on your own data to a new file")
    predict.add_argument("file", type=Path, help="rows with the training file's columns")
    predict.add_argument(
        "settings",
        nargs="*",
        metavar="KEY=VALUE",
        help="how to read the file, such as delimiter; or which model to use in place of the "
        "run's model.npz: certificate=transfer, paper or holdout for a model from `certify`, or "
        "any of dataset, model, method, alpha, K, epsilon, seed and the swept keys",
    )
    predict.add_argument(
        "--from",
        dest="folder",
        type=Path,
        default=Path("results/own"),
        help="the run's output folder (default: results/own)",
    )
    predict.add_argument("--model", type=Path, metavar="PATH", help="a model's .npz file")
    predict.add_argument("--probabilities", action="store_true", help="add a column for each class")
    predict.add_argument(
        "--copy",
        action="append",
        default=[],
        metavar="COLUMN",
        help="carry this column, such as an id, into the output; may be repeated",
    )
    predict.add_argument("--out", type=Path, metavar="FILE", help="write the CSV here")
    return top


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    collect_rarely()
    with plain_errors():
        if words[:1] == ["run"] and not {"-h", "--help"} & set(words):
            import_module("wasspac.cli.run").main(words[1:])
            return
        top = parser()
        known, extra = top.parse_known_args(words or ["--help"])
        arguments = vars(known)
        if "settings" in arguments:  # argparse stops collecting them at the first option
            arguments["settings"] += [word for word in extra if not word.startswith("-")]
            extra = [word for word in extra if word.startswith("-") and word != "--config"]
        if extra:
            top.error(f"unrecognized arguments: {' '.join(extra)}")
        import_module(f"wasspac.cli.{arguments.pop('command')}").main(**arguments)
