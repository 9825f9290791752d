# Snakemake reads this on every run, and it overrides --profile: keep cores and executor out of it.
# wasspac's own lock dies with its holder, and its files are whole or absent.
nolock: true
rerun-incomplete: true
logger: [wasspac]
scheduler: greedy
# Snakemake 9.27 wakes once in this span for every job that has finished, and waits it out at the end.
max-jobs-per-timespan: 300/3s
# So that a raw file that is downloaded again does not count as changed.
max-checksum-file-size: 200MB
# On this machine, jobs take turns on the GPU. On a cluster, each gets its own.
resources: [gpu=1]
set-resource-scopes: [gpu=local]
