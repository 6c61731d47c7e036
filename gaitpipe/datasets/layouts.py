"""The layouts of published datasets, as layouts.yaml declares them."""

from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import yaml
from pydantic import Field

from gaitpipe.datasets.patterns import Pattern
from gaitpipe.datasets.sequences import Kind
from gaitpipe.io.formats import ARCHIVE_SUFFIX, DATA_EXTENSIONS, get_extension
from gaitpipe.settings import Settings


class Download(Settings):
    """One file to download."""

    url: str = Field(pattern=r"^https?://")
    """Its address."""

    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$")
    """Its SHA-256 checksum. A file with another checksum is refused."""

    @property
    def name(self) -> str:
        """The local file name."""
        path = unquote(urlsplit(self.url).path).replace("\\", "/").replace(":", "_")
        name = PurePosixPath(path).name.lstrip(".") or "download"
        # An archive's format is detected from its content, but only its suffix gets it opened.
        is_known = get_extension(name) in DATA_EXTENSIONS or ARCHIVE_SUFFIX.search(name)
        return name if is_known else f"{name}.zip"


class Layout(Settings):
    """How a dataset's files are named, and where they come from."""

    kind: Kind
    example: str
    patterns: tuple[Pattern, ...]
    unlabelled: tuple[Pattern, ...] = ()
    """Files that belong to the dataset, but whose subjects the publisher withholds."""
    opengait_name: str | None = None
    """OpenGait's `subject/type/view` as a template of labels, where it is not the default."""
    opengait_conditions: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """OpenGait's names for a condition: one for each of a subject's takes, in sorted order."""
    downloads: tuple[Download, ...] = ()
    obtain: str
    detection_threshold: float = 0.6
    """The layout is detected if a greater fraction of the files matches."""


@cache
def load_layouts() -> dict[str, Layout]:
    """Return the published layouts by name."""
    text = Path(__file__).with_name("layouts.yaml").read_text(encoding="utf-8")
    entries = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return {name: Layout(**entry) for name, entry in entries.items()}
