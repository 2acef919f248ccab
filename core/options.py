"""The base class of a method's options and of a trained model's settings."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator

from .errors import RecgraphError, format_choices


class ModelSettings(BaseModel):
    '''Typed, validated settings for a method or a trained model.

    Subclass it, set `title`, and declare each setting as a pydantic field with a default.

        class Options(ModelSettings):
            title = "second_opinion"

            tries: int = Field(2, ge=1)
            """How many lists the critic may see."""

    A node then reads them with `run.options(Options)`. A user sets one with
    `--set second_opinion.tries=1`, or with `Context(options={"second_opinion.tries": 1})`. Values
    from the command line are strings, which pydantic converts to the field's type.

    Instances are immutable. Unknown names, NaN and infinity are refused. For a rule that spans
    fields, add a pydantic validator that raises `RecgraphError`.

    Attributes:
        title: The name of the method or model in error messages. For a method's options it is also
            the prefix of their keys, so it must be the method's name. Every subclass needs one.

    Raises:
        RecgraphError: On construction, if a name is unknown or a value is invalid. It takes the
            place of pydantic's `ValidationError`, and names the first fault and its remedy.
    '''

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    title: ClassVar[str]

    @model_validator(mode="wrap")
    @classmethod
    def _explain_errors(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0]) if fault["loc"] else "settings"
            if fault["type"] == "extra_forbidden":
                remedy = format_choices(name, cls.model_fields)
            else:
                remedy = f"{fault['msg']}."
            raise RecgraphError(f"{cls.title} can't take {name}={fault['input']!r}. {remedy}") from error
