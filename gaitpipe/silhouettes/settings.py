"""The settings of silhouette cleaning."""

from gaitpipe.settings import Settings


class Cleaning(Settings):
    """How masks become silhouettes."""

    mirror: bool = True
    """Mirror those who walk to the right, so that everyone seen from the side faces left."""
    drop_outliers: bool = True
    """Drop frames whose figure is far from the height of its neighbours or the median bulk."""
    opengait_frames: bool = False
    """Also keep every input frame as OpenGait aligns it, uncleaned. A study turns this on when a
    method needs it."""
