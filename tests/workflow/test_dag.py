"""What Snakemake plans, and what it shows of the workflow. Little is trained here."""

import re
import sys

import pandas as pd
import pytest

from support import ROOT, SNAKEMAKE, jobs_by_rule, shell, snakemake, wasspac
from wasspac.config.settings import Settings
from wasspac.workflow.configuration import settings_for
from wasspac.workflow.plan import Planner
from wasspac.workflow.resources import request

ERM = "results/cells/published/tictactoe/linear/erm.csv"


@pytest.mark.slow
def test_a_dry_run_of_the_demo_lists_its_jobs_and_writes_no_result(tmp_path):
    (tmp_path / "config.yaml").write_text("# nothing is set here\n")
    text = snakemake(tmp_path, "-n")
    jobs = jobs_by_rule(text)
    assert (jobs["priors"], jobs["posterior"], jobs["table"], jobs["figure"]) == (6, 12, 4, 3)
    assert "tictactoe/linear/K4/eps_1_m/posterior.csv" in text
    assert re.search(r"total +\d+\nTo do: 81 runs\. Roughly", text[-1000:])
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_table_3_needs_its_linear_cells_and_nothing_else(tmp_path):
    text = snakemake(tmp_path, "-n", "results/paper/tables/table3.md")  # the path names the preset
    cells = {"prepare": 13, "priors": 65, "posterior": 130, "erm": 13}
    assert jobs_by_rule(text) == {"download": 23, "variant": 1, **cells, "table": 1}
    assert "/nn/" not in text and "yeast/linear/K5/" not in text  # α = 0.2 is Table 1's


@pytest.mark.slow
def test_one_cell_with_no_config_and_merging_the_folder(tmp_path):
    text = snakemake(tmp_path, ERM)
    assert jobs_by_rule(text) == {"download": 1, "variant": 1, "prepare": 1, "erm": 1}
    (row,) = pd.read_csv(tmp_path / ERM).itertuples()
    assert (row.method, row.m, row.status) == ("erm", 479, "ok")
    assert pd.read_csv(tmp_path / ERM.replace("cells", "benchmarks").replace("csv", "tsv")).size
    assert (
        '"cocob_alpha": 100000' in (tmp_path / "results/cells/published/settings.json").read_text()
    )

    snakemake(tmp_path, ERM.replace("erm", "K4/eps_1_m/posterior"))
    assert "4 of the paper's" in wasspac(tmp_path, "merge", "results/cells", "--out", "all")
    merged = pd.read_csv(tmp_path / "all/runs.csv").set_index("method")
    assert merged.alpha["batch"] == 0.2 and merged.test["erm"] == row.test


@pytest.mark.slow
def test_the_graphs_and_the_list_of_rules_read_like_the_paper(tmp_path):
    described = dict(re.findall(r"^(\w+) +\((.+)\)$", snakemake(tmp_path, "--list-rules"), re.M))
    assert "Algorithm 1" in described["posterior"] and "Algorithm 2" in described["online"]
    assert len(set(described.values())) == len(described) == 37
    graph = snakemake(tmp_path, "--dag")
    assert "K: 21" in graph and "eps: 1_sqrt_m" in graph and not re.search("[0-9a-f]{20}", graph)
    assert "in a good condition" in snakemake(tmp_path, "--lint")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--config", "datasets=yeest"], "did you mean 'yeast'"),
        (["--config", "replicas=1000", "seeds=1000"], "the limits are"),
        (["--config", "datasets=digits"], "unknown dataset 'digits'"),
        (["power", "--config", "datasets=yeast"], "unknown dataset for the power"),
        ([ERM.replace("tictactoe", "yeest")], "did you mean 'yeast'"),
        ([ERM.replace("erm", "K4/eps_1_m_/posterior")], "epsilon"),
        (["results/mine/runs.csv"], "add --config name=mine"),
        (["results/paper/runs.csv", "--config", "preset=linear"], "add --config preset=paper"),
        (["results/own/report.html"], "add data=FILE"),
        (["--config", "name=1.10"], "was read as the number 1.1"),
    ],
)
def test_bad_input_stops_plain_snakemake_before_any_job(words, message, tmp_path):
    text = snakemake(tmp_path, *words, status=2)
    assert re.search(f"^wasspac: error: .*{message}", text, re.M) and 'File "' not in text
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_a_run_that_cannot_fit_is_refused_before_any_job(tmp_path):
    text = snakemake(tmp_path, "--config", "width=100000", "models=nn", status=2)
    assert re.search(r"[\d,.]+ GB of memory for the largest job", text)
    assert re.search(r"error: .* needs about [\d,]+ GB of memory", text)
    assert not (tmp_path / "results/store").exists()


@pytest.mark.slow
def test_a_certificates_diagnostics_train_no_replica(tmp_path):
    text = snakemake(tmp_path, "-n", "certify", "--config", "models=linear", "alphas=0.2")
    assert "To do: 7 runs and 4 tasks" in text


def test_a_users_file_gets_a_figure_of_alpha_only_if_alphas_are_given():
    config = {"data": str(ROOT / "tests/fixtures/cases/column_01.csv"), "models": "linear"}
    for given, expected in (({}, False), ({"alphas": "0.2,0.4"}, True)):
        figures = " ".join(Planner(Settings.from_config(config | given)).figures(None))
        assert ("risk_against_alpha" in figures) == expected and "online_error" in figures


def test_a_gpu_job_asks_for_one_card_and_room_for_cuda():
    settings = Settings.from_config({"device": "cuda:1", "preset": "table1", "datasets": "yeast"})
    plan = Planner(settings)
    asked = request(plan.job("<cells>/{variant}/yeast/{model}/erm.csv"), settings)
    linear, network = (
        {"variant": cell.variant.name, "model": cell.model}
        for cell in plan.grid.cells
        if cell.method == "erm"
    )
    assert asked["gpu"](network) == 1 and asked["mem_mb"](network, attempt=1) > 3000
    assert "--gpus=1" in asked["sbatch_flags"](network)
    assert linear["variant"] == "published" and asked["gpu"](linear) is None
    assert "--gpus" not in asked["sbatch_flags"](linear)
    tasks = [plan.job_at(settings.cells / path) for path in plan.tasks("certify")]
    assert all(
        job.uses_gpu == (job.task.cell is not None and "/nn/" in str(job.output)) for job in tasks
    )
    assert settings_for({"device": "cuda:1"}, [], on_node=True).device == "cuda"


@pytest.mark.slow
def test_a_plugin_that_is_left_out_is_named(tmp_path):
    plugin = f"plugin={ROOT / 'examples/my_methods.py'}"
    text = wasspac(tmp_path, "run", "-n", "--config", plugin, "methods=erm,knn")
    assert "leaves out the plugin's batch_l1, ogd_logistic" in text and "your own `fit`" in text


IMPORTER = """
configfile: "config.yaml"

module wasspac:
    snakefile: {snakefile!r}
    config: {{"results": "theirs", "preset": "linear", "datasets": "tictactoe", "epochs": 2}}

use rule * from wasspac as wasspac_*

rule mine:
    default_target: True
    input: "theirs/linear/tables/table4.md"
    output: "<results>/copy.md"
    log: "<logs>/mine.log"
    shell: "cp {{input}} {{output}} 2> {{log}}"
"""


@pytest.mark.slow
def test_another_workflow_imports_ours_and_asks_for_a_table(tmp_path):
    (tmp_path / "Snakefile").write_text(IMPORTER.format(snakefile=str(ROOT / "Snakefile")))
    (tmp_path / "config.yaml").write_text("a_key_of_theirs: 1\n")
    text = shell([sys.executable, "-m", "snakemake", "--cores", "2"], tmp_path)
    assert jobs_by_rule(text)["wasspac_weight_decay"] == 2 and (tmp_path / "logs/mine.log").exists()
    assert re.search(r"tictactoe +\| +0\.392", (tmp_path / "results/copy.md").read_text())


@pytest.mark.slow
def test_an_environment_whose_path_has_spaces(tmp_path):
    (tmp_path / "my env").symlink_to(sys.prefix)
    target = "results/cells/text/settings.json"
    shell([tmp_path / "my env/bin/python", *SNAKEMAKE[1:], "--cores", "1", target], tmp_path)
    assert '"ties": "error"' in (tmp_path / target).read_text()
