"""The base class of every group of settings in a study file."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from gaitpipe.errors import GaitpipeError, suggest_choice


class Settings(BaseModel):
    """Frozen settings that reject unknown names. A field's docstring is its reference entry."""

    # Most jobs import more settings classes than they instantiate, so validators are built lazily.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: Self | Mapping[str, Any] | None, name: str = "") -> Self:
        """Validate a user's settings, and raise a GaitpipeError that describes the first mistake.

        Parameters
        ----------
        values : Settings, mapping or None
            None gives the defaults.
        name : str
            The group's name in messages, such as "protocol". It is empty for a whole study.
        """
        try:
            return cls.model_validate({} if values is None else values)
        except ValidationError as error:
            raise GaitpipeError(_describe_problem(error.errors()[0], name)) from None

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields and cls.model_config["extra"] == "forbid":
                hint = suggest_choice(str(name), cls.model_fields)
                raise ValueError(f"unknown setting {name!r}. {hint}")
        return values


def _describe_problem(problem: Mapping[str, Any], name: str) -> str:
    location = ".".join(map(str, [name, *problem["loc"]] if name else problem["loc"]))
    if problem["type"] == "missing":
        return f"The setting {location} is missing."
    if problem["type"] == "value_error":
        return f"In {location or 'the study'}: {problem['ctx']['error']}"
    value = "null" if problem["input"] is None else f"{problem['input']!r:.60}"
    if problem["type"] in ("model_type", "dict_type"):
        return f"{location} is {value}, where `name: value` settings are expected."
    return f"{location} is {value}. {problem['msg']}."
