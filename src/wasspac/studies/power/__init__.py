"""The experiments of `wasspac run power`: which there are, and how each is run and published.

Planning imports nothing heavy. A task's options hold every size that its result depends on; raise
`VERSION` when the code, or a default that the options do not spell out, changes a result.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from wasspac.config.settings import Settings
from wasspac.data import catalogue
from wasspac.errors import unknown
from wasspac.runs.trainer import Trainer
from wasspac.studies.task import Task

if TYPE_CHECKING:
    from wasspac.render.html import Shown

VERSION = 2


@dataclass(frozen=True)
class Scale:
    """The sizes of the experiments on one dataset."""

    training_rows: int = 10_000
    sgd_batch: int = 256
    walk_batch: int = 500
    walk_epochs: int = 10
    langevin_batch: int = 256
    langevin_epochs: int = 8
    cached_moves: int = 200_000
    stream_batch: int = 20
    class_run: int = 500
    window: float = 5.0
    """Seconds in each window over which the energy of inference is measured."""
    effort: float = 1.0
    """Running time, relative to Fashion-MNIST's."""
    seeds: int = 3
    sgd_epochs: int = 20
    rounds: int = 5000
    """The number of rounds that the forecaster plays."""
    size_rows: tuple[int, ...] = (25, 100, 400)
    size_moves: int = 3000
    left_out: tuple[str, ...] = ()
    """The names of the tasks to skip on this dataset."""

    def walk(self, proposal: str) -> dict[str, Any]:
        return {"proposal": proposal, "epochs": self.walk_epochs, "batch": self.walk_batch}


SCALES = {
    "digits": Scale(
        training_rows=1000,
        sgd_batch=32,
        walk_batch=100,
        walk_epochs=4,
        langevin_batch=64,
        langevin_epochs=3,
        cached_moves=40_000,
        stream_batch=2,
        class_run=20,
        window=0.2,
        effort=0.15,
        seeds=1,
        sgd_epochs=10,
        rounds=800,
        size_rows=(25, 100),
        size_moves=400,
        left_out=(
            "lenet-control",
            "lenet-layer",
            "lenet-fan-in",
            "shallow-cached",
            "forecaster-real-0.05",
            "forecaster-xnor-0.05",
        ),
    ),
    "mnist": Scale(),
    "fashionmnist": Scale(),
    "cifar10": Scale(effort=1.2),
}


class Contender(NamedTuple):
    label: str
    network: str
    learner: str
    settings: dict[str, Any]


def methods(scale: Scale) -> dict[str, Contender]:
    """Return the rows of the pruning experiment."""
    descent = {"epochs": scale.sgd_epochs, "batch": scale.sgd_batch}
    fast, slow = ({"rate": rate} | descent for rate in (0.1, 0.05))
    control = {"lam": 2.0, "tau": 0.02}
    layer, block = (scale.walk(proposal) for proposal in ("layer", "block"))
    langevin = {
        "proposal": "langevin",
        "epochs": scale.langevin_epochs,
        "batch": scale.langevin_batch,
    }
    dense = {"moves": scale.cached_moves // 2, "p": 1.0, "tau": 0.01}
    return {
        "lenet-sgd": Contender("LeNet, SGD", "lenet", "sgd", fast),
        "lenet-control": Contender("LeNet, SGD with the prior", "lenet", "sgd", fast | control),
        "lenet-layer": Contender("LeNet, layer walk", "lenet", "mcmc", layer),
        "lenet-block": Contender("LeNet, block walk", "lenet", "mcmc", block),
        "lenet-fan-in": Contender(
            "LeNet, layer walk, fan-in start", "lenet", "mcmc", layer | {"start": "model"}
        ),
        "lenet-langevin": Contender("LeNet, Langevin", "lenet", "mcmc", langevin),
        "shallow-sgd": Contender("Shallow, SGD", "shallow", "sgd", slow),
        "shallow-control": Contender(
            "Shallow, SGD with the prior", "shallow", "sgd", slow | control
        ),
        "shallow-cached": Contender("Shallow, cached, no jumps", "shallow", "cached", dense),
        "shallow-jumps": Contender(
            "Shallow, cached, jumps", "shallow", "cached", {"moves": scale.cached_moves}
        ),
    }


THEORY: dict[str, dict[str, Any]] = {
    "regrets": {"dimensions": [10, 1000], "horizons": [10, 30, 100, 300, 1000, 3000], "seed": 0},
    "forecasts": {
        "truths": {"sparse": [3.0, 0.0], "dense": [2.12, 2.12]},
        "rounds": 300,
        "runs": 200,
        "tau": 0.5,
        "seed": 0,
    },
    "counterexample": {"horizons": [20, 40, 100, 200, 400, 1000, 2000, 4000]},
}


PAGES = {
    "pruning": ("pruning", "weights", "laziness", "models", "energy"),
    "binary": ("xnor", "models", "energy"),
    "switch": ("switching", "frontier", "timeline", "models", "energy"),
    "forecasting": ("forecaster",),
    "sizes": ("sizes",),
}
"""What each experiment's results appear in."""
KINDS_OF_FILE = {
    **dict.fromkeys(("pruning", "forecaster", "sizes"), ("csv", "md", "tex", "png", "pdf")),
    **dict.fromkeys(("weights", "laziness", "frontier", "timeline"), ("csv", "png", "pdf")),
    **dict.fromkeys(("xnor", "energy"), ("md", "tex")),
    "switching": ("csv", "md", "tex"),
    "models": ("csv",),
}


def _experiments(scale: Scale) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield each task of one seed: its name, its experiment, and the experiment's arguments."""
    rows = methods(scale)
    for name, method in rows.items():
        yield name, "pruning", method._asdict()
    descent = rows["lenet-sgd"].settings
    yield "xnor", "binary", {"descent": descent, "flips": scale.walk("xnor")}
    stream = {"batch": scale.stream_batch, "run": scale.class_run, "etas": [0.02, 0.05, 0.1]}
    yield "switching", "switch", {"descent": descent, **stream}
    for binary, tau in product((False, True), (0.05, 0.2)):
        run = {"binary": binary, "tau": tau, "lam": 0.5, "rounds": scale.rounds, "moves": 2}
        yield f"forecaster-{'xnor' if binary else 'real'}-{tau}", "forecasting", run
    grid = {"rows": list(scale.size_rows), "lams": [0.25, 1.0, 4.0]}
    yield "sizes", "sizes", grid | {"tau": 0.3, "moves": scale.size_moves}


def source(dataset: str, mirror: Path | None) -> str:
    """Return a dataset's name in the catalogue: lossy CIFAR-10 if the mirror has no other copy."""
    if dataset == "cifar10" and mirror:
        for name in ("cifar10", "cifar10-lossy"):
            if all((mirror / f.folder / f.name).exists() for f in catalogue.files_of(name)):
                return name
    return dataset


def _datasets(settings: Settings) -> list[str]:
    asked = settings.datasets if "datasets" in settings.given else ("digits",)
    return list(SCALES if "all" in asked else asked)


def tasks(settings: Settings) -> list[Task]:
    options: dict[str, Any] = {"experiment": "theory", **THEORY}
    planned = [Task("theory", Path("power/theory"), _theory, None, options, 8, 500, VERSION)]
    for dataset in _datasets(settings):
        if dataset not in SCALES:
            raise unknown("dataset for the power experiments", dataset, SCALES)
        scale, data = SCALES[dataset], source(dataset, settings.mirror)
        fetched = None if data == "digits" else data
        for seed in range(settings.seeds if "seeds" in settings.given else scale.seeds):
            for name, experiment, arguments in _experiments(scale):
                if name in scale.left_out or experiment not in settings.power_experiments:
                    continue
                samples = experiment in ("forecasting", "sizes")
                timed = {} if samples else {"window": None if seed else scale.window}
                options = {
                    "experiment": experiment,
                    "data": data,
                    "training_rows": scale.training_rows,
                    "arguments": arguments | {"seed": seed} | timed,
                }
                task = Task(
                    f"{data}-{name}-{seed}",
                    Path("power", data, name, f"seed{seed}"),
                    _experiment,
                    fetched,
                    options,
                    seconds=(200 if samples else 35) * scale.effort,
                    mem_mb=2000 if fetched else 700,
                    version=VERSION,
                )
                planned.append(task)
    return planned


def files(settings: Settings) -> list[str]:
    """Return the names of all the files that `publish` writes."""
    curves = ("descent-regret", "forecaster-loss", "transport-counterexample")
    names = [f"{name}.{kind}" for name in curves for kind in ("png", "pdf", "csv")]
    parts = [part for part in settings.parts if set(_datasets(part)) <= set(SCALES)]
    for task in (task for part in parts for task in tasks(part)):
        for page in PAGES.get(task.options["experiment"], ()):
            names += [f"{task.options['data']}-{page}.{kind}" for kind in KINDS_OF_FILE[page]]
    return list(dict.fromkeys(names))


def _theory(task: Task, trainer: Trainer) -> dict[str, Any]:
    from wasspac.studies.power.experiments import synthetic

    return {name: getattr(synthetic, name)(**task.options[name]) for name in THEORY}


def _experiment(task: Task, trainer: Trainer) -> dict[str, Any]:
    from wasspac.studies.power.experiments import image_streams, images, sampling, training

    options = task.options
    pools = images.read(options["data"], trainer.raw(task.dataset) if task.dataset else None)
    data = images.Images(pools, options["training_rows"], options["arguments"]["seed"])
    run: Any = {
        "pruning": training.pruning,
        "binary": training.binary,
        "switch": image_streams.switch,
        "forecasting": sampling.forecasting,
        "sizes": sampling.sizes,
    }
    return run[options["experiment"]](data, **options["arguments"])


def publish(done: list[tuple[Task, dict[str, Any]]], folder: Path) -> "Shown":
    from wasspac.studies.power.pages import power_records

    names = power_records.write([(dict(t.options), record) for t, record in done], folder / "power")
    return show(folder / "power", names)


def show(records: Path, names: list[str] | None = None) -> "Shown":
    """Make the pages of the records with these names or, by default, of all in the folder."""
    from wasspac.studies.power.pages import publishing

    names = names or sorted(path.stem for path in records.glob("*.csv"))
    rows = {dataset: scale.training_rows for dataset, scale in SCALES.items()}
    return publishing.publish(records, names, rows)
