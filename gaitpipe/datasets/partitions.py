"""OpenGait's partition files: JSON lists of training and test subjects, and of sequences."""

import json
from pathlib import Path

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import read_text

MAX_PARTITION_BYTES = 2**24
_SUBJECT_KEYS = ("TRAIN_SET", "TEST_SET")
_SEQUENCE_KEYS = ("PROBE_SET", "GALLERY_SET")


def read_partition(path: Path) -> dict[str, list[str]]:
    """Read a partition file.

    Returns
    -------
    dict of str to list of str
        The subjects under `TRAIN_SET` and `TEST_SET`, and the sequence names under `PROBE_SET`
        and `GALLERY_SET` where the file has those keys.
    """
    if not path.is_file():
        raise GaitpipeError(
            f"The partition file {path} does not exist. OpenGait has the benchmarks' partitions "
            "in its directory datasets/: copy the file there, or set the protocol's partition."
        )
    text = read_text(path, MAX_PARTITION_BYTES)
    try:
        content = json.loads(text, parse_int=str)
        keys = [*_SUBJECT_KEYS, *(key for key in _SEQUENCE_KEYS if key in content)]
        partition = {key: content[key] for key in keys}
        for names in partition.values():
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise TypeError(names)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        line = f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise GaitpipeError(
            f"{path} is not an OpenGait partition{line}. Expected JSON such as "
            '{"TRAIN_SET": ["001", "002"], "TEST_SET": ["003"]}.'
        ) from error
    if overlap := set(partition["TRAIN_SET"]) & set(partition["TEST_SET"]):
        raise GaitpipeError(f"{path} has subject {min(overlap)} in both sets. Remove it from one.")
    return partition
