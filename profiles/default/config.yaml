# Snakemake reads this on every run, and it overrides --profile: keep cores and executor out of it.
# wasspac's own lock dies with its holder, and its files are complete or absent.
nolock: true
rerun-incomplete: true
logger: [wasspac]
scheduler: greedy
# A cell's path says all that shapes it, so an edited rule or script is no reason to train it again.
rerun-triggers: [mtime, params]
# So that a raw file that is downloaded again does not count as changed.
max-checksum-file-size: 200MB
# On this machine four jobs share the GPU, so that one starts while others work. On a cluster, each
# job gets its own.
resources: [gpu=4]
set-resource-scopes: [gpu=local]
