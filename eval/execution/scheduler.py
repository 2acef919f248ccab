"""How many cases run at a time."""

_HOSTED_CONCURRENCY = 8


def resolve_concurrency(given: int | None, *models: str, waits: bool = False) -> int:
    """`waits` says that the run calls a server besides its models."""
    is_hosted = (waits or set(models) - {"none"}) and not any(name.startswith("local:") for name in models)
    return given or (_HOSTED_CONCURRENCY if is_hosted else 1)
