"""The section that opens the report on a user's file: the model, its test error and certificate."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from wasspac.learn.methods import label_of
from wasspac.model.archive import load_model
from wasspac.model.certificate import round_down, round_up
from wasspac.model.trained import TrainedModel
from wasspac.render.table import DASH, Entry, Table, wrapped
from wasspac.report import page
from wasspac.report.best_model import constant_answer
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.tables import show_epsilon, show_risk
from wasspac.wording import listing

MOST_COLUMNS = 15
"""With more classes, the confusion matrix shows only each class's commonest mistake."""
BASELINES = {
    "logistic": "logistic regression",
    "boosting": "gradient boosting",
    "least_squares": "least squares",
    "huber": "Huber's regression",
}


def write(files: Sequence[Path], folder: Path, origin: page.Origin) -> str:
    """Write the section, or remove it if there is no model. Return a summary for the terminal."""
    if not files:
        page.section_file(folder, "model").unlink(missing_ok=True)
        return ""
    shown, gist = [], []
    for path in files:
        model = load_model(path)
        lead = [_headline(model), *_weak_classes(model), _against_baselines(model)]
        tables = [] if model.is_regression else [_confusion(model)]
        tables.append(_baselines(model))
        name = path.relative_to(folder).as_posix()
        shown.append({"lead": lead, "tables": tables, "choice": _choice(model), "file": name})
        gist += [*lead, f"The model is {path}"]
    page.write_section(folder, "model", page.render("model.html", models=shown), origin)
    return wrapped(gist)


def _headline(model: TrainedModel) -> str:
    about, test, certificate = model.about, model.about["test"], model.certificate
    error = show_risk(test["error"], model.is_regression)
    text = (
        f"{about['dataset']}: the model predicts {about['label']!r} with a "
        f"{'mean absolute' if model.is_regression else 'test'} error of {error}, on "
        f"{test['rows']:,} test rows. "
    )
    if certificate is None:
        return f"{text}That figure is for {test['covers']}. {about['remark']}"
    return (
        f"{text}It is certified: error ≤ {round_up(certificate.value)}, with probability "
        f"{1 - certificate.budget.delta:g}. Both figures are for {certificate.covers}, from the "
        "same source as this table."
    )


def _weak_classes(model: TrainedModel) -> Iterator[str]:
    """Yield sentences on recall, since an error rate can hide a rare class that is missed."""
    if certificate := model.certificate:
        worst = min(certificate.recalls, key=lambda name: certificate.recalls[name])
        if len(certificate.recalls) <= 5:
            bounds = (f"{round_down(b)} for {name!r}" for name, b in certificate.recalls.items())
            yield f"Its recall is at least {', '.join(bounds)}."
        else:
            least = round_down(certificate.recalls[worst])
            yield f"Its recall is at least {least} for every class; {worst!r} has that bound."
    if not model.is_regression:
        answers = {predicted for _, predicted, _ in model.about["test"]["confusion"]}
        classes = model.encoding.classes.tolist()
        if never := [name for place, name in enumerate(classes) if place not in answers]:
            yield f"On the test rows it never predicts {listing(never)}."


def _errors(model: TrainedModel) -> dict[str, float]:
    """Return the test error of each baseline, by name."""
    test, chosen = model.about["test"], model.about["choice"]["method"]
    errors = {
        BASELINES[method]: error
        for method, error in test["baselines"].items()
        if error is not None and method != chosen
    }
    return errors | {f"always answering {constant_answer(model.is_regression)}": test["constant"]}


def _against_baselines(model: TrainedModel) -> str:
    ours, errors = model.about["test"]["error"], _errors(model)
    shown = {name: show_risk(error, model.is_regression) for name, error in errors.items()}
    listed = ", ".join(f"{error} for {name}" for name, error in shown.items())
    text = f"On the same rows, the error is {listed}."
    best = min(errors, key=lambda name: errors[name])
    if float(shown[best]) < float(show_risk(ours, model.is_regression)):
        text += f" So {best} is better than this model."
    if ours >= model.about["test"]["constant"]:
        text += " The model has learned nothing of use."
    return text


def _baselines(model: TrainedModel) -> Table:
    errors = {"this model": model.about["test"]["error"]} | _errors(model)
    rows: list[list[Entry | str]] = [
        [name, Entry(show_risk(error, model.is_regression), error <= min(errors.values()))]
        for name, error in errors.items()
    ]
    note = "All are trained on the same rows. The baselines are scikit-learn's, at its defaults."
    title = f"{model.about['dataset']}: the model and the baselines"
    return Table(title, ["Method", "Test error"], rows, note)


def _confusion(model: TrainedModel) -> Table:
    classes, certificate = model.encoding.classes.tolist(), model.certificate
    answers = [Counter[int]() for _ in classes]
    for true, predicted, count in model.about["test"]["confusion"]:
        answers[true][predicted] = count
    is_full = len(classes) <= MOST_COLUMNS
    rows: list[list[Entry | str]] = []
    for true, (name, counts) in enumerate(zip(classes, answers, strict=True)):
        cells: list[Entry | str]
        if is_full:
            cells = [Entry(f"{counts[i]:,}", i == true) for i in range(len(classes))]
        else:
            wrong = [f"{classes[i]} ({n:,})" for i, n in counts.most_common() if i != true]
            commonest = wrong[0] if wrong else DASH
            cells = [f"{counts[true]:,}", f"{counts.total() - counts[true]:,}", commonest]
        recall = f"{counts[true] / counts.total():.3f}" if counts else DASH
        bound = round_down(certificate.recalls[name]) if certificate else DASH
        rows.append([name, *cells, recall, bound])
    columns = classes if is_full else ["right", "wrong", "commonest mistake"]
    note = "The bounds on recall hold together, at a δ of their own." if certificate else ""
    return Table(
        f"{model.about['dataset']}: confusion matrix on the test rows",
        ["True class", *columns, "on test rows", "certified ≥"],
        rows,
        note,
        [("", 1), ("Predicted", len(columns)), ("Recall", 2)],
    )


def _choice(model: TrainedModel) -> str:
    choice = model.about["choice"]
    parts = [label_of(choice["method"]), MODEL_NAMES[choice["model"]]]
    if choice["K"]:
        parts.append(f"K = {choice['K']}")
    if choice["epsilon"]:
        parts.append(f"ε = {show_epsilon(choice['epsilon'])}")
    how = (
        f"chosen among {choice['among']} on the validation rows, and then "
        if choice["among"] > 1
        else ""
    )
    return (
        f"The model ({', '.join(parts)}) was {how}trained on all {choice['rows']:,} training rows."
    )
