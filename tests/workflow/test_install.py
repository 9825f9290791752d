"""The wheel, the launcher, the pinned environments, and results stored by earlier releases."""

import os
import re
import shutil
import sys
import tomllib
import zipfile
from importlib import metadata

import pandas as pd
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import wasspac as package
from support import ROOT, TINY, compute, numbers, shell, wasspac
from wasspac.config import key_reference
from wasspac.report import runs_table

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def pins(lines):
    pairs = (line.partition(" ;")[0].split("==") for line in lines if "==" in line)
    return {canonicalize_name(name): version for name, version in pairs}


def test_the_environments_are_in_step_with_pyproject():
    pinned = pins((ROOT / "envs" / "requirements.txt").read_text().splitlines())
    conda = yaml.safe_load((ROOT / "envs" / "environment.yaml").read_text())["dependencies"]
    needed = [Requirement(text) for text in PROJECT["dependencies"]]
    for requirement in (*needed, *map(Requirement, PROJECT["optional-dependencies"]["test"])):
        assert pinned[canonicalize_name(requirement.name)] in requirement.specifier
    assert pins(conda[-1]["pip"]) == {r.name: pinned[r.name] for r in needed}
    assert conda[0] == PROJECT["requires-python"].replace(">=", "python=")


@pytest.mark.slow
def test_the_wheel_runs_outside_the_checkout(tmp_path):
    shell([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site packages")
    (work := tmp_path / "work").mkdir()
    environment = os.environ | {"PYTHONPATH": str(site)}
    text = wasspac(
        work, "run", "--verbose", "--config", *TINY, "methods=ogd", "backend=torch", env=environment
    )
    assert "numbers were rerun" in text and str(site / "wasspac/snakemake/Snakefile") in text
    assert (site / "snakemake_logger_plugin_wasspac").is_dir()
    (installed,) = metadata.distributions(path=[str(site)])
    assert installed.entry_points["wasspac"].value == "wasspac.cli:main"


def test_help_and_version(tmp_path):
    assert wasspac(tmp_path, "--version") == f"wasspac {package.__version__}\n"
    assert "predict" in wasspac(tmp_path) and "certify" in wasspac(tmp_path, "run", "--help")
    assert f"version: {package.__version__}" in (ROOT / "CITATION.cff").read_text()


FAKE_PYTHON = """#!/bin/sh
case "$*" in
*_base_executable*) echo "$0" ;;
*"<= (3, 14)"*) [ -z "$TOO_NEW" ] ;;
"-m venv "*) mkdir -p "$3/bin" "$3/lib" && cp "$0" "$3/bin/python" ;;
"-m pip config list") echo "$PIP_SAYS" ;;
"-m pip "*) echo "pip $*"; if [ -n "$INTERRUPT" ]; then touch "${0%/*}/../lib/half"; exit 1; fi ;;
"-m wasspac "*) echo "ran $*" ;;
esac
"""


@pytest.fixture
def checkout(tmp_path):
    """Its folder, and a way to call its `run` with a Python that installs nothing."""
    shutil.copytree(ROOT / "envs", (root := tmp_path / "my checkout") / "envs")
    for name in ("run", "pyproject.toml"):
        shutil.copy(ROOT / name, root)
    (python := tmp_path / "python").write_text(FAKE_PYTHON)
    python.chmod(0o755)

    def run(status=0, **environment):
        environment = os.environ | {"PYTHON": str(python)} | environment
        return shell(["./run", "-n"], root, status, env=environment)

    return root, run


def test_an_interrupted_set_up_is_repaired(checkout):
    root, run = checkout
    assert "pip failed" in run(2, INTERRUPT="1") and (root / ".venv/lib/half").exists()
    assert "Installing" in run() and not (root / ".venv/lib/half").exists()
    assert run() == "ran -m wasspac run -n\n"


@pytest.mark.parametrize(
    ("gpu", "pip_says", "light"),
    [(False, "", True), (True, "", False), (False, "global.index-url='x'", False)],
)
def test_torch_is_the_cpu_build_unless_there_is_a_gpu_or_an_index(gpu, pip_says, light, checkout):
    root, run = checkout
    (root / "nvidia-smi").write_text(f"#!/bin/sh\nexit {int(not gpu)}\n")
    (root / "nvidia-smi").chmod(0o755)
    assert "wheels for" not in run(PIP_SAYS=pip_says, PATH=f"{root}:{os.environ['PATH']}")
    assert ("whl/cpu torch==2" in (root / ".venv/install.log").read_text()) == light


def test_a_python_past_the_pins_is_named(checkout):
    assert "wheels for Python 3.11 to 3.14 only" in checkout[1](TOO_NEW="1")


@pytest.mark.slow
def test_results_stored_by_release_0_1_still_open(tmp_path):
    """Never regenerate this fixture: it is what users have on disk."""
    shutil.copytree(ROOT / "tests" / "fixtures" / "release-0.1", tmp_path, dirs_exist_ok=True)
    results = tmp_path / "results"
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    config |= {"protocol": "corrected", "test_share": 0.5, "standardise": False}
    runs, _ = compute(results, preset="own", **config | {"data": str(tmp_path / "shapes.csv")})
    (tmp_path / "runs.csv").write_text(runs_table.to_text(runs))
    assert numbers(tmp_path) == numbers(results / "own")
    wasspac(tmp_path, "predict", "shapes.csv", "--out", "again.csv")
    assert pd.read_csv(tmp_path / "again.csv").equals(pd.read_csv(tmp_path / "predictions.csv"))


def test_the_docs_list_every_key():
    assert key_reference.markdown() in (ROOT / "docs" / "configuration.md").read_text()


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    """Return the anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_links_in_the_docs_resolve():
    broken = []
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")):
        for link in re.findall(r"\]\((?!http)([^)]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken
