"""The settings of a synthetic dataset."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gaitpipe.settings import Settings

Condition = Literal["nm", "bg", "cl", "fs", "fq"]

MAX_FRAME_COUNT = 5_000_000  # A zip's central directory is held in memory, at 0.5 kB a file.


class Walkers(Settings):
    """A synthetic dataset. The defaults give the size and shape of CASIA-B."""

    layout: Literal["casia-b", "ou-isir-a", "ou-isir-b"] = "casia-b"
    """The dataset whose paths, cameras and conditions are imitated."""

    subjects: int = Field(124, ge=1, le=999)
    """The number of subjects."""

    views: tuple[Annotated[int, Field(ge=0, lt=360)], ...] = Field(
        tuple(range(0, 181, 18)), min_length=1
    )
    """Camera angles in degrees, for `casia-b`: 0 is the front, 90 the side and 180 the back."""

    takes: dict[Condition, Annotated[int, Field(ge=1, le=99)]] = Field(
        {"nm": 6, "bg": 2, "cl": 2}, min_length=1
    )
    """Walks per condition, for `casia-b`: nm normal, bg bag, cl coat, fs slow and fq fast."""

    frames: int = Field(80, ge=1, le=100)
    """Frames in a typical walk, at 25 a second: 27 make a gait cycle. Slow walks get more
    frames and fast ones fewer, for as many steps. The treadmill is filmed at 60 a second."""

    seed: int = Field(0, ge=0)
    """The random seed, which selects the population."""

    @model_validator(mode="after")
    def _check_layout_and_size(self) -> Self:
        if self.layout != "casia-b":
            for name in ("views", "takes"):
                if getattr(self, name) != Walkers.model_fields[name].default:
                    raise ValueError(f"the {name} of {self.layout} are fixed. Remove {name}.")
            return self
        sequence_count = self.subjects * len(set(self.views)) * sum(self.takes.values())
        if (frame_count := sequence_count * self.frames) > MAX_FRAME_COUNT:
            raise ValueError(
                f"these settings give {frame_count:,} frames, above the limit of "
                f"{MAX_FRAME_COUNT:,}. Lower subjects, views, takes or frames."
            )
        return self
