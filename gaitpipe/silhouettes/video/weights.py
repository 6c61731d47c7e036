"""Locating and downloading the model of the `person` segmenter: two BlazePose networks."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

from gaitpipe.caches import get_fallback_cache_directory
from gaitpipe.errors import GaitpipeError
from gaitpipe.io.files import make_private_directory, read_bytes, write_atomically
from gaitpipe.io.video_errors import require_video_extra

BUNDLE_NAME = "pose_landmarker_full.task"
# Each pair is the detector, then the landmark network.
BUNDLE_MEMBERS = "pose_detector.tflite", "pose_landmarks_detector.tflite"
WHEEL_MEMBERS = "pose_detection.tflite", "pose_landmark_full.tflite"
MAX_MODEL_BYTES = 2**27

STORE_URL = (
    "https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_full/"
    f"float16/1/{BUNDLE_NAME}"
)
STORE_SHA256 = "5134a3aad27a58b93da0088d431f366da362b44e3ccfbe3462b3827a839011b1"
WHEEL_SHA256 = (
    "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
)
# The wheel is unzipped and never installed, so one platform's build serves every platform.
_PIP_ARGUMENTS = (
    "download mediapipe==0.10.21 --no-deps --only-binary :all: --python-version 3.11 "
    "--platform manylinux_2_28_x86_64 --no-input --disable-pip-version-check --retries 1"
)


class PoseModel(NamedTuple):
    """The two networks as TFLite flatbuffers, and the directory that they were read from."""

    detector: bytes
    landmarker: bytes
    directory: Path


def fetch_model() -> PoseModel:
    """Read the model, after downloading it if the model directory holds none.

    The directory is `GAITPIPE_MODELS`, or the user's cache directory. No file in it is replaced.
    """
    directory = _get_model_directory()
    if directory.is_file():
        raise GaitpipeError(f"GAITPIPE_MODELS must name a directory, but {directory} is a file.")
    if _lacks_model(directory):
        _download_model(directory)
    return _read_model(directory)


def get_model_digest() -> str:
    """Return the SHA-256 of the networks of `fetch_model`, whichever files they are stored in."""
    model = fetch_model()
    return hashlib.sha256(model.detector + model.landmarker).hexdigest()


def extract_wheel_model(directory: Path) -> None:
    """Download Google's MediaPipe wheel with pip, and add its two networks to `directory`.

    Files that exist are kept. The model store is not contacted.
    """
    if all((directory / name).exists() for name in WHEEL_MEMBERS):
        return
    with tempfile.TemporaryDirectory() as temporary:
        command = [sys.executable, "-m", "pip", *_PIP_ARGUMENTS.split(), "--dest", temporary]
        if subprocess.run(command, capture_output=True, check=False).returncode:
            raise GaitpipeError(
                f"The person segmenter's model could not be downloaded. Check the network, copy "
                f"{BUNDLE_NAME} to {directory}, or use the background segmenter."
            )
        networks = _read_members(next(Path(temporary).glob("*.whl")), WHEEL_MEMBERS)
    if tuple(hashlib.sha256(network).hexdigest() for network in networks) != WHEEL_SHA256:
        raise GaitpipeError("The networks in the MediaPipe wheel have the wrong SHA-256 checksum.")
    for name, network in zip(WHEEL_MEMBERS, networks, strict=True):
        if not (directory / name).exists():
            with write_atomically(directory / name) as partial:
                partial.write_bytes(network)


def _get_model_directory() -> Path:
    if configured := os.environ.get("GAITPIPE_MODELS"):
        return Path(configured).expanduser()
    with require_video_extra():
        from platformdirs import user_cache_path

    directory = user_cache_path("gaitpipe")
    if not _list_model_files(directory) and (fallback := get_fallback_cache_directory()):
        return fallback / "models"
    return directory


def _download_model(directory: Path) -> None:
    from filelock import FileLock

    from gaitpipe.io.download import download_file

    try:
        make_private_directory(directory)
        # Parallel jobs wait for one download.
        with FileLock(directory / ".download.lock"):
            if not _lacks_model(directory):
                return
            print(f"Downloading the person segmenter's model to {directory}", file=sys.stderr)
            try:
                download_file(STORE_URL, STORE_SHA256, directory / BUNDLE_NAME)
            except GaitpipeError as error:
                print(f"{error} Using Google's MediaPipe wheel (35 MB) instead.", file=sys.stderr)
                extract_wheel_model(directory)
    except OSError as error:
        raise GaitpipeError(
            f"The person segmenter's model cannot be saved in {directory} ({error.strerror}). "
            "Set GAITPIPE_MODELS to a directory that is writable or that holds the model."
        ) from error


def _lacks_model(directory: Path) -> bool:
    """Whether `directory` holds no model file, or only the first of a download in progress."""
    return all(
        path.name == WHEEL_MEMBERS[0]
        and hashlib.sha256(read_bytes(path, MAX_MODEL_BYTES)).hexdigest() == WHEEL_SHA256[0]
        for path in _list_model_files(directory)[::-1]
    )


def _list_model_files(directory: Path) -> list[Path]:
    """List the bundles and networks in `directory`, whatever their names."""
    paths = (path for path in directory.glob("[!.]*") if path.suffix in (".task", ".tflite"))
    return sorted(paths)


def _read_model(directory: Path) -> PoseModel:
    paths = {path.name: path for path in _list_model_files(directory)}
    bundles = [name for name in paths if name.endswith(".task")]
    if BUNDLE_NAME in bundles or len(bundles) == 1:
        name = BUNDLE_NAME if BUNDLE_NAME in bundles else bundles[0]
        detector, landmarker = _read_members(paths[name], BUNDLE_MEMBERS)
        return PoseModel(detector, landmarker, directory)
    for names in BUNDLE_MEMBERS, WHEEL_MEMBERS:
        if all(name in paths for name in names):
            detector, landmarker = (read_bytes(paths[name], MAX_MODEL_BYTES) for name in names)
            return PoseModel(detector, landmarker, directory)
    raise GaitpipeError(
        f"{directory} holds {', '.join(paths)}. Expected one .task file, "
        f"{' with '.join(BUNDLE_MEMBERS)}, or {' with '.join(WHEEL_MEMBERS)}. Correct the files, "
        "or set GAITPIPE_MODELS to an empty directory to download the model."
    )


def _read_members(path: Path, names: tuple[str, str]) -> list[bytes]:
    """Read two members of a zip archive by their base names."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {Path(member.filename).name: member for member in archive.infolist()}
            if any(members[name].file_size > MAX_MODEL_BYTES for name in names):
                raise GaitpipeError(f"{path} holds a network of over {MAX_MODEL_BYTES:,} bytes.")
            return [archive.read(members[name]) for name in names]
    except (KeyError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise GaitpipeError(
            f"{path} is not a readable zip archive of {' and '.join(names)}. Replace it, or "
            "remove it to download the model."
        ) from error
