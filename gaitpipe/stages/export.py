"""Exporting a run's normalised silhouettes as an OpenGait store."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import tqdm

from gaitpipe.datasets.layouts import Layout
from gaitpipe.datasets.opengait import write_silhouettes
from gaitpipe.datasets.sequence_names import format_opengait_name, map_opengait_conditions
from gaitpipe.datasets.sequences import SequenceId
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import get_inherited_mode, make_private_directory
from gaitpipe.silhouettes.sequence import SilhouetteSequence
from gaitpipe.silhouettes.store import read_silhouettes


def export_store(
    silhouettes: Sequence[Path],
    ids: Sequence[SequenceId],
    layout: Layout | None,
    directory: Path,
    size: int,
) -> int:
    """Write an OpenGait store atomically, and return the number of sequences in it.

    Parameters
    ----------
    silhouettes : sequence of Path
        The run's silhouette stores.
    ids : sequence of SequenceId
        The sequences of the run's listing, which the stores must hold.
    layout : Layout or None
        The dataset's layout, which determines OpenGait's names.
    directory : Path
        The store to create. It must be absent or empty.
    size : int
        The height and width of the frames, in pixels.
    """
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise GaitpipeError(f"{directory} is not an empty directory. Choose a new one.")
    outdated = GaitpipeError("The silhouettes are older than the listing. Run the study again.")
    pending_ids, written_count = map_opengait_conditions(ids, layout), 0
    results = (result for path in silhouettes for result in read_silhouettes(path))
    make_private_directory(directory.parent)
    with TemporaryDirectory(".partial", f".{directory.name}.", directory.parent) as temporary:
        store = Path(temporary, "store")
        store.mkdir()
        store.chmod(get_inherited_mode(directory if directory.exists() else directory.parent))
        for record, passes in tqdm(results, "Exporting", len(ids), unit="sequence", disable=None):
            if record.id not in pending_ids:
                raise outdated
            name = format_opengait_name(pending_ids.pop(record.id), layout)
            sequences = [item for item in passes if isinstance(item, SilhouetteSequence)]
            if sequences:
                frames = np.concatenate([item.normalised((size, size)) for item in sequences])
                write_silhouettes(store, name, np.rint(frames * 255).astype(np.uint8))
                written_count += 1
        if pending_ids:
            raise outdated
        if directory.exists():
            directory.rmdir()
        store.rename(directory)
    return written_count
