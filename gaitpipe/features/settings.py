"""The settings of feature extraction."""

from typing import Annotated

from pydantic import Field, StringConstraints

from gaitpipe.settings import Settings

SideLength = Annotated[int, Field(ge=4, le=512)]
FeatureName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][\w-]*$")]

DEFAULT_SIZE = (64, 64)


class Features(Settings):
    """How silhouettes become features."""

    size: tuple[SideLength, SideLength] | None = None
    """Height and width of GEIs and aligned frames. By default frames give 64 by 64, and
    precomputed GEIs and tensors keep their size."""
    tensor: tuple[SideLength, SideLength, Annotated[int, Field(ge=1, le=64)]] = (32, 22, 10)
    """Height, width and frame count of the half-cycle tensors that are cut from frames."""
    custom: dict[FeatureName, str] = {}
    """Plug-in features: for each name, the import path `module:function` of a function of a
    sequence and a size. They are cached with the built-in features."""

    @property
    def frame_size(self) -> tuple[int, int]:
        """Height and width of aligned frames."""
        return self.size or DEFAULT_SIZE
