"""Tables and figures of switching between models."""

import pandas as pd

from wasspac.render.style import COLOURS, GREY, MARKERS, Plot, panels
from wasspac.render.table import Table
from wasspac.studies.power.pages.summaries_over_seeds import Results, mean, numbers_in, spread

STREAMS = {
    "file order": "in file order",
    "class runs": "in single-class runs (a constructed drift)",
}
TIMELINES = ("Offline optimum", "Greedy", "Work function", "Transport", "Transport on work")
LEARNERS = {"anchored": "Anchored learner", "recursive": "The talk's learner"}
ENV = "mean Env: MACs (proxy), relative to LeNet"


def _cells(rows: pd.DataFrame) -> list[str]:
    return [
        mean(rows["error"], ".1f", 100),
        mean(rows["env"], ".3f"),
        mean(rows["switches"], ".1f"),
        spread(rows["ratio"], ".3f"),
    ]


def policy_tables(results: Results) -> list[Table]:
    note = results.note(
        "A task is a batch's error plus η·Env, where Env is MACs (proxy) relative to LeNet. The "
        "start g* and the tuned α and λ are chosen on validation rows. Seeing a task takes its "
        "labels and a run of every model, so the savings are simulated. The first two policies "
        "know the whole stream."
    )
    return [
        Table(
            f"{results.title}: switching models, test images {STREAMS[str(stream)]}",
            ["η", "Policy", *2 * ["error (%)", "Env", "switches", "cost/OPT"]],
            [
                [f"{eta:g}", policy, *_cells(own[~own["delayed"]]), *_cells(own[own["delayed"]])]
                for (eta, policy), own in rows.groupby(["eta", "policy"], sort=False)
            ],
            note,
            groups=[("", 2), ("Sees this task:", 4), ("Sees the last task:", 4)],
            text_columns=2,
        )
        for stream, rows in results.records["switching"].groupby("stream", sort=False)
    ]


def _models(results: Results) -> pd.DataFrame:
    """Return the mean accuracy and the Env of the models to switch among, cheapest first."""
    rows = results.records["models"]
    rows = rows[rows.label.str.match("Linear|LeNet, SGD$")]
    means = rows.groupby("label")[["accuracy", "inference_macs"]].mean()
    return means.assign(env=means.inference_macs / means.inference_macs.max()).sort_values("env")


def timeline_plot(results: Results) -> Plot:
    names = [label.partition(",")[0] for label in _models(results).index]
    paths = {(p["policy"], p["stream"]): p for p in results.records["timeline"].to_dict("records")}
    shown = [paths[policy, stream] for policy in TIMELINES for stream in STREAMS]
    figure, axes = panels(len(shown), columns=len(STREAMS), size=(4.8, 1.25))
    for ax, path in zip(axes, shown, strict=True):
        ax.plot(numbers_in(path["path"]), drawstyle="steps-mid", lw=0.7)
        ax.set_yticks(range(len(names)), names, fontsize=7)
        ax.set_ylim(-0.4, len(names) - 0.6)
        ax.set_title(f"{path['policy']}, {STREAMS[path['stream']]}", fontsize=9)
    figure.suptitle(results.title)
    figure.supxlabel("batch", fontsize=9)
    caption = (
        f"{results.title}: the model in use, for the first seed and η = {shown[0]['eta']:g}. The "
        "transport policies have their default steps, and show one sampled path."
    )
    return Plot(f"{results.data}-timeline", caption, figure)


def frontier_plot(results: Results) -> Plot:
    points = results.records["frontier"].groupby(["learner", "eta", "alpha"]).mean()
    models = _models(results)
    figure, axes = panels(len(LEARNERS), size=(4.6, 3.4))
    for ax, (learner, title) in zip(axes, LEARNERS.items(), strict=True):
        for k, (eta, curve) in enumerate(points.loc[learner].groupby("eta")):
            error, name = 100 * curve["error"], f"η = {eta:g}"
            ax.plot(curve["env"], error, marker=MARKERS[k], ms=3, color=COLOURS[k], label=name)
        errors = 100 * (1 - models.accuracy)
        ax.plot(models.env, errors, "*", ms=9, color=GREY, label="one fixed model", zorder=1)
        for env, (label, error) in zip(models.env, errors.items(), strict=True):
            name = str(label).partition(",")[0].removeprefix("Linear ")
            ax.annotate(name, (env, error), (0, -13), textcoords="offset points", ha="right")
        ax.set(title=title, xscale="log", xlabel=ENV, ylabel="test error (%)")
        ax.margins(0.13)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle(results.title)
    caption = (
        f"{results.title}: error against Env for the online learners, as means over seeds. Each "
        "curve starts at the model g* that η picks, and leaves it as α grows."
    )
    return Plot(f"{results.data}-frontier", caption, figure)
