executor: slurm
jobs: 100
local-cores: 2
# Each attempt doubles the job's memory and run time.
retries: 2
latency-wait: 60
# Unlike sacct, squeue needs no accounting database.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
# Beside the jobs' own logs, which are deleted when the data changes.
slurm-logdir: .gaitpipe/logs/slurm
