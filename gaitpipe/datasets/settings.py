"""The settings that describe a study's dataset."""

from pathlib import Path
from typing import Self

from pydantic import field_validator, model_validator

from gaitpipe.datasets.layouts import Download, Layout, load_layouts
from gaitpipe.datasets.patterns import Pattern
from gaitpipe.datasets.sequences import Kind
from gaitpipe.datasets.synthetic.settings import Walkers
from gaitpipe.errors import GaitpipeError, suggest_choice
from gaitpipe.settings import Settings


class Dataset(Settings):
    """How the files under `data` are labelled: by a layout, a pattern or a manifest."""

    layout: str | None = None
    """A published dataset's layout, such as `casia-b`."""

    pattern: str | None = None
    """A path pattern, such as `{subject}/{condition}-{take}/{view}/*.png`."""

    manifest: str | None = None
    """A CSV table with a row per sequence, in `data`, beside it or in the working directory."""

    kind: Kind | None = None
    """What the files of a `pattern` or `manifest` hold: `masks` unless set."""

    encoding: str | None = None
    """The encoding of tables and of names in archives, if not UTF-8: `cp1252`, `gbk` and so on."""

    subject_pairs: str | None = None
    """For `ou-isir-b`, a CSV table of the subjects of Treadmill A (column `a`) and B (`b`)."""

    opengait_conditions: bool = False
    """For `grew`, label the release as OpenGait does: `00` for `train`, and `01` and `02` for a
    subject's two `gallery` takes."""

    synthetic: Walkers | None = None
    """Walkers to generate when no `data` is given."""

    downloads: tuple[Download, ...] | None = None
    """Files to download when no `data` is given: the layout's unless set."""

    obtain: str | None = None
    """Instructions for a user who gives no `data` when nothing can be downloaded."""

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, encoding: str | None) -> str | None:
        return check_encoding(encoding)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        given = [name for name in ("layout", "pattern", "manifest") if getattr(self, name)]
        if len(given) > 1 or not (given or self.synthetic):
            raise ValueError("give exactly one of layout, pattern and manifest.")
        if self.layout and self.layout not in load_layouts():
            raise ValueError(
                f"unknown layout {self.layout!r}. {suggest_choice(self.layout, load_layouts())}"
            )
        if self.kind not in (None, self.data_kind):
            raise ValueError(f"this layout holds {self.data_kind}, not {self.kind}. Remove kind.")
        if self.pattern and self.data_kind != "tensors" and "{subject" not in self.pattern:
            raise ValueError(f"the pattern {self.pattern!r} needs a {{subject}}.")
        has_paired_pattern = any(pattern.paired for pattern in self.patterns)  # Compiles them.
        if self.subject_pairs and not has_paired_pattern:
            raise ValueError("subject_pairs applies only to the layout ou-isir-b. Remove it.")
        layout = self.resolved_layout
        if self.opengait_conditions and not (layout and layout.opengait_conditions):
            raise ValueError("opengait_conditions applies only to the layout grew. Remove it.")
        if len({file.name for file in self.resolved_downloads}) < len(self.resolved_downloads):
            raise ValueError("two downloads have the same file name. Download them, and give data.")
        return self

    @property
    def resolved_layout(self) -> Layout | None:
        """The published layout in use, if any."""
        if self.layout:
            return load_layouts()[self.layout]
        if self.synthetic and not (self.pattern or self.manifest):
            return load_layouts()[self.synthetic.layout]
        return None

    @property
    def data_kind(self) -> Kind:
        return self.resolved_layout.kind if self.resolved_layout else self.kind or "masks"

    @property
    def patterns(self) -> tuple[Pattern, ...]:
        if self.pattern:
            return (Pattern(path=self.pattern),)
        return self.resolved_layout.patterns if self.resolved_layout else ()

    @property
    def table_name(self) -> str | None:
        return self.manifest or self.subject_pairs

    @property
    def resolved_downloads(self) -> tuple[Download, ...]:
        if self.downloads is None and self.resolved_layout:
            return self.resolved_layout.downloads
        return self.downloads or ()

    @property
    def access_instructions(self) -> str:
        return self.obtain or (self.resolved_layout.obtain if self.resolved_layout else "")


def check_encoding(encoding: str | None) -> str | None:
    """Return `encoding`, or raise a GaitpipeError if it is not the name of a text codec."""
    try:
        "a".encode(encoding or "utf-8")
    except LookupError, UnicodeError:
        raise GaitpipeError(
            f"Unknown encoding {encoding!r}. Give a name such as cp1252, cp1251, gbk or shift_jis."
        ) from None
    return encoding


def find_companion_file(name: str, data: Path | None) -> Path | None:
    """Return the file `name` in `data`, beside `data` or in the working directory, if it exists."""
    directories = [data.absolute(), data.absolute().parent] if data else []
    paths = (directory / name.replace("\\", "/") for directory in [*directories, Path.cwd()])
    return next((path for path in paths if path.is_file()), None)
