# Set `account` and `partition` in the project's config.yaml; see docs/cluster.md.
executor: slurm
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
