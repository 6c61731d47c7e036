"""From a study file to the plan that the workflow's rules follow."""
