import numpy as np

from wasspac import files


def test_no_flipped_bit_reads_as_other_arrays(tmp_path):
    path, arrays = tmp_path / "a.npz", {"w": np.arange(1200, dtype=np.float32), "s": np.array(0.5)}
    files.write_arrays(path, arrays)
    whole, caught = path.read_bytes(), 0
    for place in (*range(200), *range(len(whole) - 700, len(whole))):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        if files.is_readable(path):
            found = files.read_arrays(path)
            assert found.keys() == arrays.keys() and np.array_equal(found["w"], arrays["w"])
        else:
            caught += 1
    assert caught > 500


def test_a_lock_has_one_holder(tmp_path):
    with files.locked(tmp_path / "a") as first, files.locked(tmp_path / "a", wait=False) as second:
        assert (first, second) == (True, False)
    with files.locked(tmp_path / "a", wait=False) as later:
        assert later
