"""Deterministic samples of files and sequences."""

import math
from collections.abc import Sequence

_GOLDEN_RATIO_CONJUGATE = (math.sqrt(5) - 1) / 2


def sample_evenly[T](items: Sequence[T], count: int) -> Sequence[T]:
    """Return about `count` items in order. A fixed stride could alias with a layout's period."""
    if len(items) <= count:
        return items
    indices = {int(n * _GOLDEN_RATIO_CONJUGATE % 1 * len(items)) for n in range(count)}
    return [items[index] for index in sorted(indices)]
