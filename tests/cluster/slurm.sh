#!/usr/bin/env bash
# Install Slurm if need be, run a command against a one-node cluster on loopback, and stop it again:
#   tests/cluster/slurm.sh .venv/bin/python -m pytest tests/cluster
# Exits with 77, and says why, where that cannot be done.
set -euo pipefail
skip() { echo "Skipping the Slurm tests: $1"; exit 77; }

[[ $(id -u) == 0 ]] || skip "starting Slurm needs root"
[[ $PWD != *" "* ]] || skip "Snakemake cannot submit jobs from a path with spaces"
conf=/etc/slurm/slurm.conf
[[ ! -e $conf ]] || skip "$conf exists, and is not ours to replace"
if ! command -v slurmctld >/dev/null; then
    command -v apt-get >/dev/null || skip "installing Slurm needs apt-get"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends slurm-wlm munge >/dev/null
fi

dir=$(mktemp -d)
stop() {
    scancel --partition=test 2>/dev/null || true
    for file in "$dir"/*.pid; do kill "$(cat "$file")" 2>/dev/null || true; done
    sleep 1
    rm -rf "$conf" "$dir"
}
trap stop EXIT
chmod 755 "$dir"
mkdir -p "$dir"/{state,spool} "$(dirname "$conf")"
cat >"$dir/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=test Nodes=ALL Default=YES
PartitionName=other Nodes=ALL
CONF
# The slurm plugin drops SLURM_CONF before it calls srun, so the file must be in its usual place.
ln -sf "$dir/slurm.conf" "$conf"
mungekey --create --force --keyfile "$dir/munge.key"
munged --socket "$dir/munge.sock" --key-file="$dir/munge.key" --pid-file="$dir/munged.pid" \
    --log-file="$dir/munged.log" --seed-file="$dir/munged.seed"
slurmctld -c -L "$dir/slurmctld.log"
slurmd -N localhost -L "$dir/slurmd.log"
for _ in {1..30}; do
    [[ $(sinfo --noheader --partition=test --format=%T 2>/dev/null) == idle ]] && break
    sleep 1
done

WASSPAC_TEST_SLURM=1 "$@"
