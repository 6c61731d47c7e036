"""Stage: the record of every sequence, as `sequences.csv`."""

from pathlib import Path

from gaitpipe.errors import GaitpipeError
from gaitpipe.features.store import FeatureStore
from gaitpipe.io.files import write_csv
from gaitpipe.silhouettes.records import SequenceRecord


def run(features: list[Path], table: Path) -> None:
    """Write the records of the feature stores to `table`. At least one must be usable."""
    store = FeatureStore(features)
    if not store.usable.any():
        examples = (
            f" {'/'.join(filter(None, record.id))}: {record.reason}." for record in store.records
        )
        raise GaitpipeError(
            f"None of the {len(store.ids):,} sequences is usable.{next(examples, '')} Each must "
            "hold the masks of one walker over a whole gait cycle: check the data and its layout."
        )
    write_csv(table, SequenceRecord._fields, store.records)
