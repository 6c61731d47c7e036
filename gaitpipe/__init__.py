"""Gait recognition on a CPU, from a dataset's archive to scores and figures.

`__init__.pyi` lists the public names. Each is imported on first use, so commands start quickly.
"""

from lazy_loader import attach_stub

from gaitpipe.caches import redirect_unwritable_caches

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)

redirect_unwritable_caches()
