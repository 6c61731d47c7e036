from importlib.util import find_spec

# `make deep` installs PyTorch. Without it these tests are not collected.
collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]
