name: gaitpipe
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  # Snakemake is not on conda-forge, and pyproject.toml holds the list of dependencies.
  - pip:
      - --editable .[video]
