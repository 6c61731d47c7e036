"""The mask, silhouette and feature stores of a run: one for each distinct group of settings."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from gaitpipe.errors import GaitpipeError, suggest_choice
from gaitpipe.evaluation.tuning import expand_grid
from gaitpipe.features.settings import Features
from gaitpipe.io.digests import compute_digest
from gaitpipe.silhouettes.settings import Cleaning
from gaitpipe.silhouettes.video.settings import Segmentation
from gaitpipe.study.settings import Study


class Preprocessing(NamedTuple):
    """The settings that determine a feature store."""

    segmentation: Segmentation
    cleaning: Cleaning
    features: Features

    @classmethod
    def from_study(cls, study: Study) -> Self:
        return cls(study.segmentation, study.cleaning, study.features)

    def override(self, values: Mapping[str, Any]) -> Self:
        """Return a copy with validated new values, keyed as in `features.size`."""
        groups = self._asdict()
        for key, value in values.items():
            if key not in list_sweepable_settings():
                hint = suggest_choice(key, list_sweepable_settings())
                raise GaitpipeError(f"the sweep names the unknown setting {key!r}. {hint}")
            group, _, name = key.partition(".")
            groups[group] = groups[group].parse(dict(groups[group]) | {name: value}, group)
        return type(self)(**groups)

    def get_label(self, key: str) -> Any:
        """Return the value of a setting as a sweep's labels show it."""
        group, _, name = key.partition(".")
        value = getattr(getattr(self, group), name)
        return "x".join(map(str, value)) if isinstance(value, tuple) else value


class StorePlan:
    """Collects the stores that a run needs. Their names are the `store` field of `paths.STORE`.

    Attributes
    ----------
    masks, silhouettes, features : dict
        By name, each store's `settings` and the name of the `source` store that it reads.
    """

    def __init__(self, study: Study) -> None:
        self._default = Preprocessing.from_study(study)
        self._has_masks = study.dataset.data_kind == "videos"
        self.masks: dict[str, dict[str, Any]] = {}
        self.silhouettes: dict[str, dict[str, Any]] = {}
        self.features: dict[str, dict[str, Any]] = {}

    def add(self, settings: Preprocessing) -> str:
        """Add a feature store and the stores that it is derived from, and return its name."""
        size = settings.get_label("features.size") or "default"
        unsized = settings.override({"features.size": self._default.features.size})
        masks, silhouettes, features = (
            name + self._make_suffix(unsized, group_count)
            for group_count, name in enumerate(("masks", "silhouettes", f"features/{size}"), 1)
        )
        dumps = [group.model_dump(mode="json") for group in settings]
        if self._has_masks:
            self.masks[masks] = {"settings": dumps[0]}
        self.silhouettes[silhouettes] = {"settings": dumps[1], "source": masks}
        self.features[features] = {"settings": dumps[2], "source": silhouettes}
        return features

    def select_summary_store(self) -> str:
        """Return the store for `sequences.csv` and the data's figures: a planned one if it fits."""
        names = [name for name, store in self.features.items() if store["source"] == "silhouettes"]
        default = self._default.features.model_dump(mode="json")
        is_planned = any(self.features[name]["settings"] == default for name in names)
        return min(names) if names and not is_planned else self.add(self._default)

    def _make_suffix(self, settings: Preprocessing, group_count: int) -> str:
        groups = settings[:group_count]
        if groups == self._default[:group_count]:
            return ""
        return "-" + compute_digest([group.model_dump(mode="json") for group in groups])[:8]


def list_sweepable_settings() -> list[str]:
    """Return the keys by which a sweep can name a preprocessing setting."""
    groups = Preprocessing(Segmentation(), Cleaning(), Features())._asdict()
    keys = [f"{group}.{name}" for group, settings in groups.items() for name, _ in settings]
    return [key for key in keys if key != "features.custom"]


def list_unused_groups(study: Study) -> list[str]:
    """Return the groups of preprocessing settings that do not apply to the study's kind of data."""
    return {"videos": [], "masks": ["segmentation"]}.get(
        study.dataset.data_kind, ["segmentation", "cleaning"]
    )


def expand_preprocessing(
    base: Preprocessing, sweep: Mapping[str, Any]
) -> list[tuple[dict[str, Any], Preprocessing]]:
    """Return the label values and the settings of each distinct point of a preprocessing sweep."""
    points = []
    for settings in map(base.override, expand_grid(sweep)):
        point = {key: settings.get_label(key) for key in sweep}, settings
        points += [] if point in points else [point]
    return points
