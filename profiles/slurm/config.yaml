# Set `account` and `partition` in the project's config.yaml; see docs/cluster.md.
executor: slurm
slurm-status-command: squeue # sacct hangs where there is no accounting database
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5
jobs: 500
retries: 2 # each attempt asks for more memory and time
latency-wait: 60
# Short jobs go in groups that run one after another, which `cores: 1` is what asks for.
cores: 1
group-components:
  short_prepare: 4
  short_priors: 10
  short_posteriors: 10
  short_baselines: 10
  short_online: 10
  short_certify_task: 10
  short_power_task: 10
