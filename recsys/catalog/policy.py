"""The owner's policy: what holds for every request to a data set."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from .filters import Constraint, parse_filter

MAX_BOOST_FACTOR = 50
MAX_PIN_POSITION = 100


def _parse_if_text(value: Any) -> Any:
    return parse_filter(value) if isinstance(value, str) else value


Filter = Annotated[Constraint, BeforeValidator(_parse_if_text)]
"""A constraint, which may be given in its command-line form: "stock>0"."""


class _PolicyPart(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Boost(_PolicyPart):
    """Moves the items that meet a filter up or down the list."""

    filter: Filter
    factor: float = Field(default=2, ge=1 / MAX_BOOST_FACTOR, le=MAX_BOOST_FACTOR)
    """An item's rank is divided by it: with 2 the tenth item comes fifth, and with 0.5 twentieth."""


class Pin(_PolicyPart):
    """Puts one item at a place in every list that it is relevant to."""

    item: str
    position: int = Field(default=1, ge=1, le=MAX_PIN_POSITION)
    query: str = ""
    """If given, the pin holds only for requests that have all these words."""


class Cap(_PolicyPart):
    """Limits how many items of a list share a value, such as a brand."""

    field: str
    max: int = Field(ge=1)


class Policy(_PolicyPart):
    """A data set's policy. The default one changes nothing."""

    filters: tuple[Filter, ...] = ()
    """What every listed item meets."""
    private: tuple[str, ...] = ()
    """The columns that no request, reason, prompt or answer can reach."""
    boosts: tuple[Boost, ...] = ()
    pins: tuple[Pin, ...] = ()
    cap: Cap | None = None
    half_life_days: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """If given, a like counts half as much for popularity after so many days."""
