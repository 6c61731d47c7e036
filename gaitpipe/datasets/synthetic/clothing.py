"""Clothes and bags. Lengths are fractions of the stature unless another unit is given."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from numpy.random import Generator

BAG_KINDS = ("backpack", "satchel", "handbag")


class Top(NamedTuple):
    padding: float  # Added to the radius of the trunk.
    hem_length: float  # Below the hips, in thigh lengths.
    collar_radius: float = 0  # Of a hood or a scarf.


class Legwear(NamedTuple):
    padding: float  # Added to the radius of the calves.
    skirt_length: float = 0  # In thigh lengths.


class Bag(NamedTuple):
    kind: str
    side: int  # 0 is left and 1 is right.
    scale: float
    offset: float  # From its default position: forwards for a satchel, upwards for a backpack.


class Outfit(NamedTuple):
    top: Top
    legwear: Legwear
    bag: Bag | None = None


_SHIRT, _PARKA = Top(0.003, 0.05), Top(0.012, 0.2, 0.04)
_LONG_COAT, _DOWN_JACKET = Top(0.012, 0.9, 0.03), Top(0.024, 0.3, 0.045)
_TROUSERS, _BAGGY, _SKIRT = Legwear(0.005), Legwear(0.016), Legwear(0, 1)

# Combinations under their codes in OU-ISIR Treadmill B, where 9 is the standard one.
CLOTHING = {
    "9": Outfit(_SHIRT, _TROUSERS),
    "5": Outfit(_LONG_COAT, _TROUSERS),
    "A": Outfit(_PARKA, _TROUSERS),
    "B": Outfit(_DOWN_JACKET, _TROUSERS),
    "C": Outfit(_DOWN_JACKET._replace(collar_radius=0.058), _TROUSERS),
    "J": Outfit(_LONG_COAT, _BAGGY),
    "K": Outfit(_SHIRT, _BAGGY),
    "L": Outfit(_PARKA, _BAGGY),
    "M": Outfit(_DOWN_JACKET, _BAGGY),
    "T": Outfit(_SHIRT, _SKIRT),
}


def draw_outfit(rng: Generator, condition: str) -> Outfit:
    """Draw a subject's clothes, with a coat if `condition` is "cl" and a bag if it is "bg"."""
    top = Top(rng.uniform(0, 0.008), rng.uniform(0, 0.25))
    legwear = Legwear(rng.uniform(0.003, 0.013))
    coat = Top(
        padding=top.padding + rng.uniform(0.009, 0.025),
        hem_length=rng.triangular(0.15, 0.25, 0.9),
        collar_radius=rng.uniform(0.035, 0.06),
    )
    bag = Bag(
        kind=BAG_KINDS[rng.choice(3, p=[0.25, 0.55, 0.2])],
        side=int(rng.integers(2)),
        scale=rng.uniform(0.9, 1.35),
        offset=rng.uniform(-1, 1),
    )
    return Outfit(coat if condition == "cl" else top, legwear, bag if condition == "bg" else None)
