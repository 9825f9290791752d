"""The plan of jobs and its bookkeeping: all that the rules call. Imports no Snakemake."""
