# Snakemake reads this on every run, and it overrides --profile: keep cores and executor out of it.
# wasspac's own lock dies with its holder, and its files are whole or absent.
nolock: true
rerun-incomplete: true
logger: [wasspac]
scheduler: greedy
