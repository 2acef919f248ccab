"""What the settings of every trained model share."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator

from .errors import RecgraphError, format_choices


class ModelSettings(BaseModel):
    """A wrong value or name gets a message of ours."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    title: ClassVar[str]
    """The model's name in messages."""

    @model_validator(mode="wrap")
    @classmethod
    def _explained(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0]) if fault["loc"] else "settings"
            remedy = (
                format_choices(name, cls.model_fields) if fault["type"] == "extra_forbidden" else f"{fault['msg']}."
            )
            raise RecgraphError(f"{cls.title} can't take {name}={fault['input']!r}. {remedy}") from error
