"""`Context`, a run's configuration: `graph.invoke(inputs, context=Context(...))`.

It holds only plain values, so that Studio can show them in a form. The class has no docstring, since that would become
the description of the form's schema.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field


@dataclass(frozen=True)
class Context:
    data: Annotated[str | None, Field(description="demo, ml-1m, a registered name or a folder")] = None
    """The data set. None means the one that the settings name."""
    model: Annotated[
        str | None, Field(description="none, local:HUB_ID, openai:NAME, deepseek:NAME or compatible:NAME")
    ] = None
    """The chat model, which may also be a registered name. None means the one that the settings name."""
    seed: Annotated[int, Field(description="Seeds every shuffle and sample")] = 0
    memory: Annotated[str, Field(description="Runs that name the same space share users' memory")] = "default"
    cache: Annotated[bool, Field(description="Whether a model's replies are kept and used again")] = True
    profile_rounds: Annotated[int, Field(description="i2agent: how many new interactions to learn from")] = 1
    igd: Annotated[
        dict[str, Any] | None, Field(description="IGD's decoder, alpha, penalty, beams, budget, device or tuned folder")
    ] = field(default=None, hash=False)
    options: Annotated[
        dict[str, Any] | None, Field(description='Options of methods, such as {"llmrank.prompt": "recency"}')
    ] = field(default=None, hash=False)
    fallback: Annotated[bool, Field(description="If the model fails, answer without it where the method can")] = False
    """The answer then has the note `model_unavailable`. Evaluations never fall back."""
