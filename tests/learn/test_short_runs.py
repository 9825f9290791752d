"""Both backends against what the authors' program gives when each run is cut short."""

from pathlib import Path

import pandas as pd
import pytest

from support import compute
from wasspac.learn.models import mean_loss

SHORT = pd.read_csv(Path(__file__).with_name("short_runs.csv"), keep_default_na=False)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["fused", "torch", "stacked"])
@pytest.mark.parametrize("model", ["linear", "nn"])
@pytest.mark.parametrize("dataset", ["tictactoe", "yeast"])
def test_every_row_matches(dataset, model, backend, tmp_path, request):
    common = {"datasets": dataset, "models": model, "backend": backend, "alphas": 0.2}
    if dataset != "tictactoe":
        common["mirror"] = request.getfixturevalue("mirror")
    rows = SHORT[(SHORT.dataset == dataset) & (SHORT.model == model)]
    assert len(rows) == (9 if model == "linear" else 7)
    for row in rows.itertuples():
        length, unit = row.length.split()
        method, *which = row.method.split()
        _, plan = compute(
            tmp_path,
            methods="batch" if method == "prior" else method,
            epsilons=row.epsilon or "1/sqrt(m)",
            **{"epochs" if unit == "epochs" else "online_rows": length},
            **common,
        )
        run = plan.runs[0]
        if method == "prior":
            assert int(which[2]) == run.K
            run = run.priors()[int(which[0]) - 1]
        record, weights = plan.stored(run).record(), plan.trainer.weights(run)
        x, y = (part[: run.data.m] for part in plan.trainer.rows(run.data))
        loss = mean_loss(run.network().outputs(weights.w, x), y, weights.s, 1)
        found = (record["moved"], record["log_scale"], record.get("loss", loss))
        assert found == pytest.approx((row.moved, row.log_scale, row.loss), rel=1e-4, abs=0), row
