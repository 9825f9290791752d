# Snakemake reads this on every run, and it overrides --profile: keep cores and executor out of it.
# wasspac's store decides what is stale, and its own lock dies with its holder.
rerun-triggers: [mtime]
rerun-incomplete: true
nolock: true
# The run prints its own progress, weighted by work. `--quiet host` brings Snakemake's back.
quiet: [rules, progress, host, reason]
scheduler: greedy
