"""The files of a listing.

In the listing's directory, `index.json` names the sequences and the skipped files. `shard-N.json`
holds a digest of that shard's frames, and changes only when they do. The frames' locations can
change while their content does not, so those are kept separately, in `shard-N.jsonl`.
"""

import hashlib
import json
import marshal
from collections.abc import Iterable, Iterator
from pathlib import Path

from gaitpipe.datasets.index.entries import SequenceEntry
from gaitpipe.datasets.sequences import Kind, SequenceId
from gaitpipe.io.directory_scan import make_file_records
from gaitpipe.io.files import make_corruption_error, write_atomically, write_json

VERSION = 1
INDEX_FILE = "index.json"


def get_shard_path(directory: Path, shard_index: int) -> Path:
    """Return the file that stands for a shard of the listing in `directory`."""
    return directory / f"shard-{shard_index}.json"


def write_shard(path: Path, entries: Iterable[SequenceEntry], kind: Kind) -> dict[SequenceId, int]:
    """Write a shard's two files, and return the number of files of each sequence."""
    digest, file_counts = hashlib.sha256(), {}
    with write_atomically(path.with_suffix(".jsonl")) as temporary, temporary.open("w") as lines:
        for id, directory, numbers, files in entries:
            names, sizes, fingerprints, sources, *locations = zip(*files, strict=True)
            digest.update(marshal.dumps((tuple(id), numbers, sizes, fingerprints), 2))
            source_indices = {source: index for index, source in enumerate(dict.fromkeys(sources))}
            columns = names, sizes, fingerprints, list(map(source_indices.get, sources)), *locations
            line = id, directory, numbers, list(source_indices), columns
            lines.write(json.dumps(line, separators=(",", ":")) + "\n")
            file_counts[id] = len(files)
    shard = {"version": VERSION, "kind": kind, "sequences": len(file_counts)}
    write_json(path, shard | {"digest": digest.hexdigest()})
    return file_counts


def read_entries(shard: Path) -> Iterator[SequenceEntry]:
    """Yield a shard's sequences."""
    path = shard.with_suffix(".jsonl")
    if not path.is_file():
        raise make_corruption_error(shard)
    with path.open("rb") as lines:
        for line in lines:
            try:
                id, directory, numbers, sources, columns = json.loads(line)
            except ValueError as error:
                raise make_corruption_error(path) from error
            columns[3] = map(sources.__getitem__, columns[3])
            yield SequenceEntry(SequenceId(*id), directory, numbers, make_file_records(*columns))
