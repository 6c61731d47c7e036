"""HDF5 files that record their format, its version and the settings that produced them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import make_corruption_error, write_atomically


@dataclass(frozen=True)
class Format:
    """A stored file format. Raise `version`, and add a migration, when its layout changes."""

    name: str
    version: int

    @contextmanager
    def create(self, path: Path, settings: Mapping[str, Any]) -> Iterator[h5py.File]:
        """Yield a new file, which is moved to `path` once it is complete."""
        # Each file has one writer and is then read-only, and many cluster file systems lack locks.
        with (
            write_atomically(path) as temporary,
            h5py.File(temporary, "w", libver="v110", locking=False) as file,
        ):
            file.attrs.update(format=self.name, version=self.version, settings=json.dumps(settings))
            yield file

    @contextmanager
    def open(self, path: Path) -> Iterator[h5py.File]:
        """Yield the file for reading. HDF5's errors inside the block are reported as corruption."""
        if not path.is_file():
            raise GaitpipeError(f"{path} is not a file. Check the path.")
        try:
            with _open_read_only(path) as file:
                if file.attrs.get("format") != self.name:
                    raise GaitpipeError(
                        f"{path.resolve()} holds no {self.name}: it is another kind of file, or "
                        "damaged. Check the path."
                    )
                if file.attrs["version"] > self.version:
                    raise GaitpipeError(f"{path} was written by a newer gaitpipe. Upgrade it.")
                yield file
        except (OSError, KeyError, RuntimeError) as error:
            # An errno comes from the operating system: a full disk, or a failed read or write.
            if getattr(error, "errno", None):
                raise
            raise make_corruption_error(path) from error


def read_settings(file: h5py.File) -> dict[str, Any]:
    """Return the settings that `Format.create` stored."""
    return json.loads(file.attrs["settings"])


def _open_read_only(path: Path) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except PermissionError as error:
        raise GaitpipeError(f"{path.resolve()} cannot be read: permission denied.") from error
    except OSError as error:
        if "locking" in str(error):
            # HDF5 requires equal locking flags of all the handles that a process has to a file.
            return h5py.File(path, "r")
        if "already open for write" in str(error):
            raise GaitpipeError(
                f"{path.resolve()} is open for writing in another program. Close it there."
            ) from error
        raise
