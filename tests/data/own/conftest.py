import pytest


@pytest.fixture
def write(tmp_path):
    def to_file(content, name="train.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return to_file
