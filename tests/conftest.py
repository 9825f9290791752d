import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from wasspac.workflow.script import use_one_thread

use_one_thread()
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of hundreds of jobs compiles wasspac anew
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# Taken out of the environment, so that only the tests that ask for the mirror use it.
MIRROR = os.environ.pop("WASSPAC_MIRROR", None) or os.environ.get("WASSPAC_TEST_MIRROR")
if MIRROR:
    os.environ["WASSPAC_TEST_MIRROR"] = MIRROR = str(Path(MIRROR).resolve())


def pytest_collection_finish():
    """Spare the garbage collector from scanning the libraries and the tests again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def mirror():
    if not MIRROR:
        pytest.skip("needs the real datasets: set WASSPAC_MIRROR")
    return Path(MIRROR)


@pytest.fixture(autouse=True, scope="session")
def away_from_the_checkout(tmp_path_factory):
    """Planning keeps its files under the working folder."""
    os.chdir(tmp_path_factory.mktemp("working"))
