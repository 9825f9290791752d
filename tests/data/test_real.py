"""OGD is stable, so matching the paper's figures checks each dataset's reader and protocol."""

import numpy as np
import pytest

from support import compute
from wasspac.data.catalogue import PAPER_DATASETS
from wasspac.report.paper import diff

SMALLEST = sorted(PAPER_DATASETS, key=lambda name: PAPER_DATASETS[name].rows)[:5]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "dataset"), [*(("linear", d) for d in PAPER_DATASETS), *(("nn", d) for d in SMALLEST)]
)
def test_ogd_matches_the_paper(model, dataset, tmp_path, request):
    source = {} if dataset == "tictactoe" else {"mirror": request.getfixturevalue("mirror")}
    runs, plan = compute(tmp_path, datasets=dataset, models=model, methods="ogd", **source)
    differences = diff.compare(runs).difference.dropna()
    assert len(differences) == 2 and differences.abs().max() <= 0.0005
    plan.trainer.store.data(plan.runs[0].data.key).files[1].unlink()  # up to 220 MB


def test_the_corrected_datasets(mirror, tmp_path):
    config = {"datasets": "nursery,yeast,segmentation", "models": "linear", "methods": "ogd"}
    _, plan = compute(tmp_path, protocol="corrected", mirror=mirror, **config)
    nursery, yeast, segmentation = (plan.trainer.rows(run.data) for run in plan.runs)
    assert nursery.x.shape == (12960, 27) and ((nursery.x != 0).sum(axis=1) == 8).all()
    assert np.bincount(nursery.y).min() == 2  # `recommend`
    assert yeast.x.shape == (1484, 8)
    assert len(set(segmentation.y[-1155:][:30])) > 3  # the file starts with 30 of one class
