"""The code that the rules and their scripts call. It neither imports Snakemake nor orders jobs."""
