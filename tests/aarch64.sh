#!/usr/bin/env bash
# Verify committed records of both models on an emulated ARM processor. CI does not run this.
# It needs Debian 12 with qemu-user, and .venv. It installs nothing outside FOLDER.
#   tests/aarch64.sh FOLDER
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1" && cd "$1"

if [[ ! -e ready ]]; then
    mkdir -p apt/lists/partial apt/archives/partial && touch apt/status
    apt=(apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64
        -oDir::State="$PWD/apt" -oDir::State::status="$PWD/apt/status" -oDir::Cache="$PWD/apt")
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends python3.11 libstdc++6
    for package in apt/archives/*.deb; do dpkg -x "$package" system; done
    "$root/.venv/bin/python" -m pip install -q --target site --only-binary :all: \
        --python-version 3.11 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        -c "$root/envs/requirements.txt" numba filelock platformdirs pydantic-core threadpoolctl
    touch ready
fi

export PYTHONPATH=$root/src:$PWD/site NUMBA_CACHE_DIR=$PWD/kernels
qemu-aarch64 -cpu neoverse-n1 -L system system/usr/bin/python3.11 - <<'PYTHON'
import platform
import sys

from wasspac.config.settings import Settings
from wasspac.runs.golden_runs import GOLDEN, golden_digest
from wasspac.files import REFERENCE
from wasspac.runs.reference import committed_records, verdict
from wasspac.runs.verification import retrain, run_of

settings, committed = Settings(), committed_records(REFERENCE)
verdicts = ["equal" if golden_digest(settings) == GOLDEN else "differs"]
print(platform.machine(), "golden runs:", verdicts[0], flush=True)
for model, method in [("linear", "erm"), ("linear", "batch"), ("linear", "online"), ("nn", "ogd")]:
    wanted = {"dataset": "tictactoe", "model": model, "method": method, "backend": "fused"}
    record = next(one for one in committed if wanted.items() <= one.row.items())
    verdicts.append(verdict(record.row, retrain(run_of(record), settings)))
    print(model, method, record.place, verdicts[-1], flush=True)
sys.exit("differs" in verdicts)
PYTHON
