"""The settings of video segmentation."""

from typing import Literal

from gaitpipe.settings import Settings


class Segmentation(Settings):
    """How the walker is segmented in each frame of a dataset of videos."""

    segmenter: Literal["person", "background"] = "person"
    """`person` is a pretrained network. `background` subtracts the median frame: it needs no
    model, but a fixed camera, steady light and no shadows."""
