# Written for Slurm: for another scheduler, copy this folder and change the three commands.
# Set `account` and `partition` in the project's config.yaml; see docs/cluster.md.
executor: cluster-generic
# `sbatch --parsable` may print ID;CLUSTER.
cluster-generic-submit-cmd: >-
  bash -o pipefail -c 'sbatch "$@" | cut -d ";" -f 1' submit
  {resources.sbatch_flags} --cpus-per-task={threads} --mem={resources.mem_mb}
  --time={resources.runtime} --output=.snakemake/slurm-%j.out
cluster-generic-cancel-cmd: scancel
# Without a status command, a job that is cancelled or times out hangs the run.
cluster-generic-status-cmd: >-
  sh -c 'case $(squeue --noheader --states=all --format=%T --jobs="$1" 2>&1) in
  COMPLETED) echo success;;
  *FAIL*|CANCELLED|TIMEOUT|OUT_OF_MEMORY|DEADLINE|PREEMPTED|*Invalid*|"") echo failed;;
  *) echo running;; esac' status
seconds-between-status-checks: 5
jobs: 500
retries: 2 # each attempt asks for more memory and time
latency-wait: 60
# Short jobs go in groups that run one after another, which `cores: 1` is what asks for.
cores: 1
group-components:
  short_prepare: 4
  short_priors: 10
  short_posterior: 10
  short_erm: 10
  short_weight_decay: 10
  short_online: 10
  short_ogd: 10
  short_other_method: 10
  short_certificate: 10
  short_diagnostic: 10
  short_experiment: 10
  short_simulation: 10
