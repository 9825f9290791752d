"""A path says everything about its content."""

import pytest

from support import ROOT, compute, grid_of
from wasspac.errors import UserError
from wasspac.report import contents, runs_table
from wasspac.report.paper.tables import PaperTables
from wasspac.runs.cells import Variant
from wasspac.workflow.plan import Planner


def variants(**config):
    return {cell.model: cell.variant.name for cell in grid_of(datasets="yeast", **config).cells}


@pytest.mark.parametrize("protocol", ["published", "text", "corrected"])
def test_only_what_shapes_a_result_adds_a_digest(protocol):
    idle = {"alphas": 0.3, "methods": "erm", "account": "a", "retrain": True, "delta": 0.1}
    assert variants(protocol=protocol, **idle) == {"linear": protocol, "nn": protocol}
    assert variants(protocol=protocol, width=8)["linear"] == protocol
    changes = [{"width": 8}, {"seeds": 2}, {"replicas": 1}, {"backend": "torch"}, {"eta": 2}]
    changes += [{"nn_steps": 5}, {"test_share": 0.2}, {"device": "cuda"}, {}]
    names = {variants(protocol=protocol, **change)["nn"] for change in changes}
    assert len(names) == len(changes) and all(name.startswith(protocol) for name in names)


def test_a_raised_numerics_version_is_a_change(monkeypatch):
    monkeypatch.setattr("wasspac.runs.cells.NUMERICS_VERSION", 2)
    assert Variant.plain("published").changes() == {"versions": [2, 1]}


def test_a_users_file_and_its_name_shape_the_variant(tmp_path):
    def path(name, label):
        (tmp_path / name).write_text("a,b,v\n" + "x,p,1.5\ny,q,2\nx,q,3\ny,p,7\n" * 5)
        return grid_of(results=tmp_path, data=tmp_path / name, label=label).cells[0].path

    first, others = path("a <b>.csv", "a"), [path("a <b>.csv", "b"), path("a {b}.csv", "a")]
    assert first.parts[1] == "a_b" and len({first, *others}) == 3


def test_shards_hold_each_prior_once():
    for cell in grid_of(datasets="mnist,yeast", methods="batch", alphas=1, replicas=1).cells:
        shards = cell.priors()
        assert (len(shards) == 1) == (cell.model == "linear")
        found = [run.key for shard in shards for run in shard.runs()]
        assert sorted(found) == sorted(p.key for run in cell.runs() for p in run.priors())


def test_a_plugins_distance_shares_the_built_in_priors():
    plugin = ROOT / "examples" / "my_methods.py"
    config = {"datasets": "yeast", "models": "linear", "alphas": 0.2, "epsilons": "1/m"}
    ours, theirs = grid_of(plugin=plugin, methods="batch,batch_l1", **config).cells
    assert ours.priors() == theirs.priors() and ours.variant.name == "published"
    assert theirs.path.as_posix().endswith("/yeast/linear/plugin/K5/eps_1_m/batch_l1.csv")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("published-00000000/yeast/linear/erm.csv", "unknown variant"),
        ("published/yeest/linear/erm.csv", "did you mean 'yeast'"),
        ("published/yeast/linear/K743/priors.0.csv", "too few for K=743"),
        ("published/yeast/linear/K4/priors.1.csv", "has no cell"),
        ("published/yeast/linear/prior_mean.csv", "has no cell"),
        ("published/yeast/linear/plugin/knn.csv", "has no cell"),
        ("published/yeast/linear/eps_1_n/weight_decay.csv", "unknown epsilon"),
        ("published/yeast/linear/eps_0.10/weight_decay.csv", "has no cell"),
    ],
)
def test_a_path_that_names_no_cell(path, message):
    settings = grid_of().settings
    with pytest.raises(UserError, match=message):
        Planner(settings).job_at(settings.cells / path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [{}, {"alphas": "0,0.6"}, {"priors": "2,3"}, {"protocol": "corrected", "alphas": "0.2,0.3,1"}],
)
def test_a_table_needs_exactly_the_cells_that_it_prints(config, tmp_path):
    short = {"datasets": "tictactoe", "width": 4, "epochs": 1, "online_rows": 5, "epsilons": "1/m"}
    everything, done = compute(tmp_path, **short | {"alphas": "0,0.2,0.4"} | config)
    cells = done.grid.cells

    def table(number, finished):
        runs = runs_table.from_cells(cells, tmp_path / "cells", finished)
        return PaperTables(runs).table(number)

    for number in (1, 2, 3, 4):
        needed, whole = (
            contents.cells_of_table(number, cells),
            PaperTables(everything).table(number),
        )
        assert table(number, needed) == whole
        if "protocol" not in config:  # where a cell can also be needed only to lose a choice
            assert all(table(number, set(needed) - {cell}) != whole for cell in needed[::3])
