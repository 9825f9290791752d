"""What the rules and their scripts call. Imports no Snakemake, and decides no order."""
