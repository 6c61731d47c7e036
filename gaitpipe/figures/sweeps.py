"""An experiment's results, arranged along a swept setting."""

from typing import NamedTuple

from gaitpipe.evaluation.scores import Result, Scores


class Sweep(NamedTuple):
    setting: str
    """The swept setting with the most values."""
    values: list[str]
    series: dict[str, dict[str, Result]]
    """By method and the values of any other swept settings: the result at each of `values`."""
    baselines: dict[str, Result]
    """The results that do not depend on `setting`."""


def arrange_sweep(scores: Scores) -> Sweep | None:
    """Arrange the results along a swept setting. Return None if no setting is swept."""
    values: dict[str, dict[str, None]] = {}
    for result in scores["results"]:
        for name, value in result["point"].items():
            values.setdefault(name, {})[str(value)] = None
    if not values:
        return None
    setting = max(values, key=lambda name: len(values[name]))
    sweep = Sweep(setting, list(values[setting]), {}, {})
    for result in scores["results"]:
        point = result["point"]
        others = [f"{name} = {value}" for name, value in point.items() if name != setting]
        label = ", ".join([result["method"], *others])
        if setting in point:
            sweep.series.setdefault(label, {})[str(point[setting])] = result
        else:
            sweep.baselines[label] = result
    return sweep
