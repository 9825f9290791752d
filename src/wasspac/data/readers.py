"""Turn each dataset's raw files into rows and labels, in file order and unscaled."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wasspac.data.catalogue import DATASETS, features_of
from wasspac.errors import UserError

Labelled = tuple[np.ndarray, np.ndarray]


def read(
    name: str, folder: Path, nursery_label: str = "has_nurs", yeast_names: bool = True
) -> Labelled:
    """Return the float32 rows and int64 labels of a dataset whose files are in `folder`.

    The defaults keep two faults of the published runs: see
    `wasspac.config.preparation.Preparation`.
    """
    if name == "nursery":
        x, y = _nursery(folder, nursery_label)
    elif name == "yeast":
        x, y = _yeast(folder, yeast_names)
    else:
        x, y = _READERS[name](folder)
    x, y = np.ascontiguousarray(x, np.float32), np.asarray(y, np.int64)
    dataset = DATASETS[name]
    expected = (dataset.rows, features_of(name, nursery_label, yeast_names), dataset.classes)
    if (found := (*x.shape, len(np.unique(y)))) != expected:
        raise UserError(
            f"{name} should have (rows, features, classes) = {expected}, but the files in {folder} "
            f"give {found}: delete them, so that they are fetched again"
        )
    return x, y


def _table(*paths: Path, **options: Any) -> np.ndarray:
    return np.concatenate([np.loadtxt(path, **options) for path in paths])


def _words(*paths: Path, skip: int = 0) -> np.ndarray:
    """Read comma-separated text, without blank lines and comments."""
    lines = [line for path in paths for line in path.read_text().splitlines()[skip:]]
    return np.array([line.split(",") for line in lines if line.strip() and line[0] != "|"])


def _coded(values: np.ndarray) -> np.ndarray:
    """Return each value's index in the sorted list of distinct values."""
    return np.unique(values, return_inverse=True)[1].reshape(values.shape)


def _one_hot(table: np.ndarray) -> np.ndarray:
    return np.hstack([column[:, None] == np.unique(column) for column in table.T])


def libsvm(path: Path) -> Labelled:
    from sklearn.datasets import load_svmlight_file

    x, y = load_svmlight_file(path, n_features=1000, dtype=np.float32, zero_based=False)
    return x[:, : x.indices.max(initial=0) + 1].toarray(), y.astype(np.int64)


def _adult(folder: Path) -> Labelled:
    table = np.strings.strip(_words(folder / "adult.data", folder / "adult.test"))
    table = table[(table != "?").all(axis=1)]
    numbers = table[:, [0, 2, 4, 10, 11, 12]].astype(float)
    x = np.hstack([numbers, _one_hot(table[:, [1, 3, 5, 6, 7, 8, 9, 13]])])
    return x, np.strings.startswith(table[:, 14], ">50K")


def _images(folder: Path) -> Labelled:
    def idx(kind: str, header: int) -> np.ndarray:
        files = [folder / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
        return np.frombuffer(
            b"".join(gzip.decompress(f.read_bytes())[header:] for f in files), "u1"
        )

    return idx("images-idx3", 16).reshape(-1, 784) / np.float32(255), idx("labels-idx1", 8)


def _letter(folder: Path) -> Labelled:
    table = _words(folder / "letter-recognition.data")
    return table[:, 1:].astype(float), _coded(table[:, 0])


def _mushrooms(folder: Path) -> Labelled:
    x, y = libsvm(folder / "mushrooms")
    return x[:, np.ptp(x, axis=0) > 0], y - 1


def _nursery(folder: Path, label: str) -> Labelled:
    table = _words(folder / "nursery.data")
    if label == "class":
        return _one_hot(table[:, :8]), _coded(table[:, 8])
    return _coded(np.delete(table, 1, axis=1)), _coded(table[:, 1])


def _pendigits(folder: Path) -> Labelled:
    table = _table(folder / "pendigits.tra", folder / "pendigits.tes", delimiter=",")
    return table[:, :16], table[:, 16]


def _satimage(folder: Path) -> Labelled:
    table = _table(folder / "sat.trn", folder / "sat.tst")
    return table[:, :36], table[:, 36] % 7


def _segmentation(folder: Path) -> Labelled:
    table = _words(folder / "segmentation.data", folder / "segmentation.test", skip=5)
    return np.delete(table, [0, 3], axis=1).astype(float), _coded(table[:, 0])


def _sensorless(folder: Path) -> Labelled:
    table = _table(folder / "Sensorless_drive_diagnosis.txt")
    return table[:, :48], table[:, 48] - 1


def _tictactoe(folder: Path) -> Labelled:
    table = _words(folder / "tic-tac-toe.data")
    return (table[:, :9] == "o") + 0.5 * (table[:, :9] == "b"), table[:, 9] == "negative"


def _yeast(folder: Path, names: bool) -> Labelled:
    table = _table(folder / "yeast.data", dtype=str)
    x = table[:, 1:9].astype(float)
    return np.column_stack([_coded(table[:, 0]), x]) if names else x, _coded(table[:, 9])


_READERS: dict[str, Callable[[Path], Labelled]] = {
    "adult": _adult,
    "fashionmnist": _images,
    "letter": _letter,
    "mnist": _images,
    "mushrooms": _mushrooms,
    "pendigits": _pendigits,
    "phishing": lambda folder: libsvm(folder / "phishing"),
    "satimage": _satimage,
    "segmentation": _segmentation,
    "sensorless": _sensorless,
    "tictactoe": _tictactoe,
}
