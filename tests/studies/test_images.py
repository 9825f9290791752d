import io
import tarfile

import numpy as np
import pytest
from PIL import Image

from wasspac.errors import UserError
from wasspac.studies.power.experiments import cifar, images

BATCHES = [*(f"data_batch_{i}.bin" for i in range(1, 6)), "test_batch.bin"]
PIXELS = np.random.default_rng(0).integers(256, size=(12, 3, 32, 32), dtype=np.uint8)


def write_archive(folder, names=BATCHES, extra=b""):
    """Two images in each file, labelled with their number, as the publisher lays them out."""
    path = folder / "cifar-10-binary.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for k, name in reversed(list(enumerate(names))):
            content = b"".join(bytes([i]) + PIXELS[i].tobytes() for i in (2 * k, 2 * k + 1)) + extra
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def test_the_archive_is_read_in_batch_order(tmp_path):
    write_archive(tmp_path)
    train, test = images.read("cifar10", tmp_path)
    assert (train.labels.tolist(), test.labels.tolist()) == (list(range(10)), [10, 11])
    assert np.array_equal(train.pixels(np.array([7, 0])), PIXELS[[7, 0]])
    assert np.array_equal(test.pixels(np.array([1])), PIXELS[[11]])


def test_a_damaged_archive_is_explained(tmp_path):
    with pytest.raises(UserError, match=r"lacks 'test_batch\.bin'"):
        cifar.read_archive(write_archive(tmp_path, BATCHES[:-1]))
    with pytest.raises(UserError, match="not CIFAR-10"):
        cifar.read_archive(write_archive(tmp_path, extra=b"x"))
    path = write_archive(tmp_path)
    path.write_bytes(path.read_bytes()[:9000])
    for read in (cifar.read_archive, cifar.read_lossy):
        with pytest.raises(UserError, match="fetched again"):
            read(path)


def test_the_lossy_copy_is_shuffled_with_its_labels(tmp_path):
    files = []
    for label in range(10):
        Image.new("RGB", (32, 32), (20 * label, 0, 255)).save(buffer := io.BytesIO(), "JPEG")
        files.append(buffer.getvalue())
    split = {
        "labels": np.arange(10),
        "jpeg": np.frombuffer(b"".join(files), np.uint8),
        "offsets": np.cumsum([0, *map(len, files)]),
    }
    arrays = {f"{part}_{name}": split[name] for part in ("train", "test") for name in split}
    np.savez(tmp_path / "cifar10-jpeg-lossy.npz", **arrays)
    for pool in images.read("cifar10-lossy", tmp_path):
        assert pool.labels.tolist() != sorted(pool.labels) == list(range(10))
        colours = pool.pixels(np.arange(10)).mean(axis=(2, 3))
        assert colours == pytest.approx(np.array([(20 * k, 0, 255) for k in pool.labels]), abs=3)


def test_splits_are_disjoint_padded_and_standardised_by_training_rows():
    pixels = np.random.default_rng(0).random((40, 2, 28, 28))
    pixels[30:] += 5
    pools = [cifar.Pool(rows, pixels[rows].__getitem__) for rows in np.split(np.arange(40), [30])]
    data = images.Images(pools, training_rows=15, seed=0)
    assert data.train.x.shape == (15, 2, 32, 32)
    assert len({*data.train.y, *data.validation.y}) == 25
    assert data.test.y.tolist() == list(range(30, 40))
    assert data.train.x.mean(axis=(0, 2, 3)) == pytest.approx([0, 0], abs=1e-4)
    assert data.train.x.std(axis=(0, 2, 3)) == pytest.approx([1, 1], abs=1e-4)
    assert data.test.x.mean() > 5


def test_the_mirrors_lossy_copy_has_every_class_early(mirror):
    train, test = images.read("cifar10-lossy", mirror / "cifar10")
    assert (len(train.labels), len(test.labels), len(set(test.labels[:200]))) == (
        50_000,
        10_000,
        10,
    )
    assert train.pixels(np.arange(3)).shape == (3, 3, 32, 32)
