"""A gallery's fitted method, and the vectors that are derived from its silhouettes."""

import hashlib
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from itertools import batched
from os import PathLike
from pathlib import Path

import h5py
import numpy as np

from gaitpipe.errors import GaitpipeError, UnsupportedDataError
from gaitpipe.features.settings import Features
from gaitpipe.features.templates import Templates
from gaitpipe.gallery.calibration import Calibration
from gaitpipe.gallery.database import ClipRecord, Database, StaleDataError, VectorTable
from gaitpipe.gallery.signatures import Passes, Signatures, compute_signatures
from gaitpipe.io.digests import compute_code_digest, compute_digest, get_file_state
from gaitpipe.methods.base import Method
from gaitpipe.methods.models import load_model, read_model, write_model
from gaitpipe.methods.recommended import Recommended
from gaitpipe.methods.registry import METHODS, create
from gaitpipe.silhouettes.serialisation import deserialise_sequences

BATCH_SIZE = 256  # Clips whose silhouettes are in memory at once.


@dataclass(frozen=True, repr=False)
class GalleryModel:
    """What a search needs. Each array has a row per clip, ordered by name."""

    method: Method
    names: list[str]
    person_indices: np.ndarray
    """Each clip's index into `names`."""
    embeddings: np.ndarray
    """The method's embeddings, flattened."""
    signatures: Signatures

    @cached_property
    def calibration(self) -> Calibration:
        """The gallery's false accept rates."""
        is_default = repr(self.method) == repr(Recommended())
        return Calibration(self.signatures, self.person_indices, self.embeddings, is_default)


def resolve_method(method: Method | str | PathLike[str]) -> bytes:
    """Serialise a method that is given as an instance, a name, an import path or a model file."""
    if not isinstance(method, Method):
        path = Path(method).expanduser()
        is_file = method not in METHODS and (path.is_file() or path.suffix == ".h5")
        method = load_model(path) if is_file else create(str(method))
    if _needs_training(method) and method.get_resources():
        raise GaitpipeError(
            f"{method!r} is too slow to train at each enrolment. Fit it once, save it with "
            "save_model or in a study, and give the model's file as the method."
        )
    return _serialise_method(method)


def load_gallery_model(database: Database, method_content: bytes | None = None) -> GalleryModel:
    """Load a gallery that has clips, first computing whatever is missing, outdated or damaged.

    Parameters
    ----------
    database : Database
        If it is read-only and anything must be computed, StaleDataError is raised.
    method_content : bytes, optional
        A result of `resolve_method`, to use instead of the gallery's own method.
    """
    if method_content is None and database.method_digest:
        method_content = database.read_method()
    method = _deserialise_method(method_content) if method_content else Recommended()
    key = _compute_method_key(method, method_content or b"")
    if _needs_training(method):
        key += database.compute_training_digest()
        method = _load_or_fit(database, method, key)
    clips = sorted(database.clips.values(), key=lambda clip: (clip.name, clip.digest))
    embeddings = _load_vectors(database, "embeddings", key, clips, partial(embed_clips, method))
    names, person_indices = np.unique(np.array([c.name for c in clips], object), False, True)
    signatures = load_signatures(database, clips)
    return GalleryModel(method, names.tolist(), person_indices, embeddings, signatures)


def load_signatures(database: Database, clips: Sequence[ClipRecord]) -> Signatures:
    """Load the signatures of clips, computing those that are missing."""
    key = compute_code_digest(__name__)
    rows = _load_vectors(database, "signatures", key, clips, lambda x: compute_signatures(x).rows)
    return Signatures(rows)


def embed_clips(method: Method, clips: Sequence[Passes]) -> np.ndarray:
    """Compute a fitted method's embeddings (n, ...) of clips, as finite float32."""
    try:
        embeddings = method.compute_embeddings(_make_templates(method, clips))
    except UnsupportedDataError as error:
        raise _make_unsuitable_error(method, str(error)) from error
    if not isinstance(embeddings, np.ndarray) or embeddings.dtype.kind not in "biuf":
        raise _make_unsuitable_error(method, "its embeddings are not one numeric array")
    if not (embeddings.size and np.isfinite(embeddings).all()):
        raise _make_unsuitable_error(method, "its embeddings are empty or not finite")
    return embeddings.astype(np.float32, copy=False)


def _needs_training(method: Method) -> bool:
    return method.requires_fit and not method.is_fitted


def _compute_method_key(method: Method, content: bytes) -> str:
    """Digest the method's code, settings and weights, and the files that its settings name."""
    # This module imports the default method, and a digest is slow enough to be worth sharing.
    modules = {type(method).__module__} - {Recommended.__module__}
    code = compute_code_digest(__name__, *modules)
    paths = [value for value in method.get_params().values() if isinstance(value, Path)]
    states = [get_file_state(path) for path in paths if _needs_training(method)]
    return compute_digest([code, hashlib.sha256(content).hexdigest(), states])


def _load_or_fit(database: Database, method: Method, key: str) -> Method:
    if content := database.read_model(key):
        return _deserialise_method(content)
    if database.is_read_only:
        raise StaleDataError
    people = database.select_training_clips()
    passes = [_read_passes(database, clip) for clips in people for clip in clips]
    subjects = [subject for subject, clips in enumerate(people) for _ in clips]
    try:
        method.fit(_make_templates(method, passes), subjects)
    except UnsupportedDataError as error:
        raise _make_unsuitable_error(method, str(error)) from error
    database.write_model(key, _serialise_method(method))
    return method


def _load_vectors(
    database: Database,
    table: VectorTable,
    key: str,
    clips: Sequence[ClipRecord],
    compute: Callable[[Sequence[Passes]], np.ndarray],
) -> np.ndarray:
    """Return a row for each clip, after computing and storing the rows that `table` lacks."""
    contents = dict(database.read_vectors(table, key))
    for batch in batched([c for c in clips if c.id not in contents], BATCH_SIZE, strict=False):
        if database.is_read_only:
            raise StaleDataError
        vectors = compute([_read_passes(database, clip) for clip in batch]).astype("<f4")
        for clip, vector in zip(batch, vectors, strict=True):
            contents[clip.id] = vector.tobytes()
            database.write_vector(table, key, clip, contents[clip.id])
    content = b"".join(contents[clip.id] for clip in clips)
    return np.frombuffer(content, "<f4").reshape(len(clips), -1)


def _read_passes(database: Database, clip: ClipRecord) -> Passes:
    return deserialise_sequences(database.read_silhouettes(clip))


def _make_templates(method: Method, clips: Sequence[Passes]) -> Templates:
    size = getattr(method, "gei_size_", None)
    return Templates.from_sequences(clips, settings=Features(size=size) if size else None)


def _serialise_method(method: Method) -> bytes:
    method = copy(method)
    vars(method).pop("training_", None)  # Only `predict` reads it, and it is biometric data.
    buffer = BytesIO()
    with h5py.File(buffer, "w") as file:
        write_model(file, method)
    return buffer.getvalue()


def _deserialise_method(content: bytes) -> Method:
    with h5py.File(BytesIO(content)) as file:
        return read_model(file)


def _make_unsuitable_error(method: Method, reason: str) -> UnsupportedDataError:
    return UnsupportedDataError(f"{method!r} cannot serve this gallery: {reason.rstrip('.')}.")
