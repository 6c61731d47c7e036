usage:
  mandatory-flags:
    desc: >-
      Install the gaitpipe package beside Snakemake first. Without a config file the workflow runs
      the demo.
  software-stack-deployment:
    conda: false
    apptainer: false
  report: false
