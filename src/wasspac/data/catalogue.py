"""The built-in datasets: their shapes, their files, and where to download the files."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wasspac.errors import unknown


@dataclass(frozen=True)
class Dataset:
    rows: int
    features: int
    classes: int
    shuffled: bool = False
    """Whether the published protocol shuffles the rows before splitting them."""
    drops_first: bool = False
    """Whether the published runs drop the first training row."""
    density: float = 1.0
    """The share of inputs that are not zero, for estimates of cost."""
    is_complete: bool = False
    """Whether the dataset lists every possible case once. The rows are then the population, so any
    shuffle of them is a fair sample, however alike neighbouring rows are."""
    is_images: bool = False
    """Whether the columns are pixels, which share one unit and so are never standardised."""


PAPER_DATASETS = {
    "adult": Dataset(45222, 104, 2, density=0.12),
    "fashionmnist": Dataset(70000, 784, 10, density=0.5, is_images=True),
    "letter": Dataset(20000, 16, 26, shuffled=True),
    "mnist": Dataset(70000, 784, 10, density=0.19, is_images=True),
    "mushrooms": Dataset(8124, 111, 2, shuffled=True, density=0.18),
    "nursery": Dataset(12960, 8, 5, shuffled=True, is_complete=True),
    "pendigits": Dataset(10992, 16, 10),
    "phishing": Dataset(11055, 68, 2, shuffled=True, drops_first=True, density=0.44),
    "satimage": Dataset(6435, 36, 6, drops_first=True),
    "segmentation": Dataset(2310, 18, 7),
    "sensorless": Dataset(58509, 48, 11, shuffled=True, drops_first=True),
    "tictactoe": Dataset(958, 9, 2, shuffled=True, is_complete=True),
    "yeast": Dataset(1484, 9, 10, shuffled=True),
}
DATASETS = {**PAPER_DATASETS}
"""Every dataset that `datasets=` can name. One that is not the paper's is added here."""
IMAGE_SETS = ("digits", "mnist", "fashionmnist", "cifar10")
"""The datasets of the experiments on power-efficient learning."""


def features_of(name: str, nursery_label: str, yeast_names: bool) -> int:
    """Return the number of features. For nursery and yeast it depends on these two keys."""
    if name == "nursery" and nursery_label == "class":
        return 27
    if name == "yeast" and not yeast_names:
        return DATASETS[name].features - 1
    return DATASETS[name].features


@dataclass(frozen=True)
class RemoteFile:
    dataset: str
    name: str
    size: int
    sha256: str
    urls: tuple[str, ...]
    """The URLs to try, in order. A URL that ends in `.zip` is an archive that holds the file."""

    @property
    def folder(self) -> str:
        return folder_of(self.dataset)


def folder_of(dataset: str) -> str:
    """Return the dataset's folder in a mirror."""
    return dataset.removesuffix("-lossy")


_UCI_ZIPS = {
    "adult": "2/adult",
    "letter": "59/letter+recognition",
    "nursery": "76/nursery",
    "pendigits": "81/pen+based+recognition+of+handwritten+digits",
    "satimage": "146/statlog+landsat+satellite",
    "segmentation": "50/image+segmentation",
    "sensorless": "325/dataset+for+sensorless+drive+diagnosis",
    "tictactoe": "101/tic+tac+toe+endgame",
    "yeast": "110/yeast",
}
_MIRRORS = {
    "cifar10": ("https://www.cs.toronto.edu/~kriz/",),  # the publisher's, which is slow
    "mnist": ("https://storage.googleapis.com/cvdf-datasets/mnist/",),
    "fashionmnist": (
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
    ),
}


def file_named(folder: str, name: str) -> RemoteFile:
    files = {f"{file.folder}/{file.name}": file for file in manifest()}
    if f"{folder}/{name}" not in files:
        raise unknown("raw file", f"{folder}/{name}", files)
    return files[f"{folder}/{name}"]


def files_of(dataset: str) -> tuple[RemoteFile, ...]:
    return tuple(file for file in manifest() if file.dataset == dataset)


@cache
def manifest() -> tuple[RemoteFile, ...]:
    with Path(__file__).with_name("manifest.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    files = []
    for row in rows:
        dataset = row["dataset"]
        urls = [row["upstream_url"]] if row["upstream_url"] else []
        urls += [base + row["file"] for base in _MIRRORS.get(dataset, ())]
        if dataset in _UCI_ZIPS:
            urls.append(f"https://archive.ics.uci.edu/static/public/{_UCI_ZIPS[dataset]}.zip")
        files.append(RemoteFile(dataset, row["file"], int(row["bytes"]), row["sha256"], (*urls,)))
    return tuple(files)
