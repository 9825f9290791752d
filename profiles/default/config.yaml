# Snakemake reads this on every run, and it overrides --profile: keep cores and executor out of it.
# wasspac's own lock dies with its holder, and its files are whole or absent.
nolock: true
rerun-incomplete: true
logger: [wasspac]
scheduler: greedy
# On this machine, jobs take turns on the GPU. On a cluster, each gets its own.
resources: [gpu=1]
set-resource-scopes: [gpu=local]
