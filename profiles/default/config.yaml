# Lets the same command finish a run that was killed.
rerun-incomplete: true
# The default scheduler starts a solver for each decision, which takes longer than many jobs.
scheduler: greedy
