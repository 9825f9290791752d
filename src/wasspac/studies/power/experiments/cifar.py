"""Readers for CIFAR-10: the publisher's binary archive, and a lossy copy made of JPEG files."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from wasspac.errors import UserError

_TRAINING_FILES = [f"data_batch_{i}.bin" for i in range(1, 6)]
_RECORD = 1 + 3 * 32 * 32
"""The bytes in one record: a label, then the red, green and blue planes."""


@dataclass(frozen=True)
class Pool:
    """Labelled images, which need not be decoded until some are asked for."""

    labels: np.ndarray
    pixels: Callable[[np.ndarray], np.ndarray]
    """A function from row numbers to images of shape (rows, channels, side, side), at any scale."""


def _damaged(path: Path, cause: object) -> UserError:
    return UserError(f"{path} is not CIFAR-10 ({cause}): delete it, so that it is fetched again")


def read_archive(path: Path) -> tuple[Pool, Pool]:
    """Read the training and test images of `cifar-10-binary.tar.gz`, without extracting to disk."""

    def pool(names: list[str]) -> Pool:
        records = np.frombuffer(b"".join(files[name] for name in names), np.uint8)
        records = records.reshape(-1, _RECORD)
        return Pool(records[:, 0], lambda rows: records[rows, 1:].reshape(-1, 3, 32, 32))

    try:
        with tarfile.open(path, "r:gz") as archive:
            files = {
                PurePosixPath(member.name).name: file.read()
                for member in archive
                if member.isfile() and (file := archive.extractfile(member))
            }
        return pool(_TRAINING_FILES), pool(["test_batch.bin"])
    except KeyError as error:
        raise _damaged(path, f"it lacks {error}") from None
    except (tarfile.TarError, zlib.error, EOFError, ValueError) as error:
        raise _damaged(path, error) from None


def read_lossy(path: Path) -> tuple[Pool, Pool]:
    """Read the JPEG copy's training and test images. They are stored by class, so shuffle them."""

    def pool(split: str) -> Pool:
        labels, jpeg, offsets = (arrays[f"{split}_{k}"] for k in ("labels", "jpeg", "offsets"))
        order = np.random.default_rng(0).permutation(len(labels))

        def decode(i: int) -> np.ndarray:
            with Image.open(io.BytesIO(jpeg[offsets[i] : offsets[i + 1]].tobytes())) as image:
                return np.asarray(image.convert("RGB")).transpose(2, 0, 1)

        return Pool(labels[order], lambda rows: np.array([decode(i) for i in order[rows]]))

    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return pool("train"), pool("test")
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, ValueError) as error:
        raise _damaged(path, error) from None
