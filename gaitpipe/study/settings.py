"""The schema of a study file."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints

from gaitpipe.datasets.settings import Dataset
from gaitpipe.evaluation.protocols import Protocol, parse_list
from gaitpipe.features.settings import Features, SideLength
from gaitpipe.figures.settings import FigureSettings
from gaitpipe.settings import Settings
from gaitpipe.silhouettes.settings import Cleaning
from gaitpipe.silhouettes.video.settings import Segmentation

Names = Annotated[tuple[str, ...], BeforeValidator(parse_list), Field(min_length=1)]
Values = Annotated[tuple[Any, ...], BeforeValidator(parse_list), Field(min_length=1)]

PREPROCESSING_GROUPS = ("segmentation", "cleaning", "features")


def _flatten_groups(sweep: Any) -> Any:
    """Accept `features: {size: [...]}` for `features.size: [...]`."""
    if not isinstance(sweep, dict):
        return sweep
    flat: dict[str, Any] = {}
    for name, value in sweep.items():
        is_group = name in PREPROCESSING_GROUPS and isinstance(value, dict)
        items = (
            {f"{name}.{key}": item for key, item in value.items()} if is_group else {name: value}
        )
        if duplicates := flat.keys() & items.keys():
            raise ValueError(f"{min(duplicates)!r} is given twice. Keep one.")
        flat |= items
    return flat


class MethodChoice(Settings):
    """A method's parameters, written beside these two settings."""

    model_config = ConfigDict(extra="allow")

    method: str | None = None
    """The method's name or import path, if this entry's key is a label for a variant."""
    tune: dict[str, Values] = {}
    """Candidate values by parameter, to choose among by cross-validation inside the training
    set."""


class Experiment(Settings):
    """A protocol, the methods run on it, any sweep, and its figures."""

    description: str = ""
    """A line for the report."""
    protocol: Protocol
    """Which templates train, which are enrolled and which are probes."""
    methods: Names = ("gei-nn", "recommended")
    """Names of methods, import paths, or labels from the study's `settings`. `*` matches any
    text, as in `gge-*`."""
    sweep: Annotated[dict[str, Values], BeforeValidator(_flatten_groups)] = {}
    """Values by method parameter, or by preprocessing setting such as `features.size` or
    `cleaning.drop_outliers`. Every combination is scored. A method that lacks the swept parameters
    runs once, as a flat baseline."""
    size: tuple[SideLength, SideLength] | None = None
    """The height and width of this experiment's GEIs, overriding `features.size`."""
    figures: Annotated[tuple[str, ...], BeforeValidator(parse_list)] | None = None
    """The figures to draw; by default those that suit the protocol."""
    plots: FigureSettings = FigureSettings()
    """How the figures are drawn."""


class Study(Settings):
    """A dataset and its experiments."""

    name: Annotated[str, StringConstraints(min_length=1)]
    """The study's name; by default its file's."""
    description: str = ""
    """A line for the report."""
    data: Path | None = None
    """The dataset's directory or archive. Without it the dataset is downloaded or generated."""
    out: Path
    """The directory for results and the cache; by default `results/<name>`."""
    dataset: Dataset
    """How the data is laid out."""
    segmentation: Segmentation = Segmentation()
    """How videos become masks."""
    cleaning: Cleaning = Cleaning()
    """How masks become silhouettes."""
    features: Features = Features()
    """How silhouettes become features."""
    plots: FigureSettings = FigureSettings()
    """The defaults of every experiment's `plots`."""
    settings: dict[str, MethodChoice] = {}
    """Parameters by method name, or by a label that you choose for a variant."""
    experiments: Annotated[dict[str, Experiment], Field(min_length=1)]
    """The experiments, by name."""
    methods: Names | None = None
    """Run these methods in every experiment, instead of those that it lists."""
    only: Names | None = None
    """Run only these experiments. `*` matches any text."""
    shards: Annotated[int, Field(ge=1, le=1000)] | None = None
    """The number of jobs that share the ingest; by default about one per 100,000 frames."""
    method_folders: tuple[Path, ...] = ()
    """The directories searched for plug-in modules and methods' files; by default those of the
    study file and its base studies, and the working directory."""
