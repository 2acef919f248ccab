"""Adding up usage, and saying how much of it is unknown.

`cost_usd` and the token counts are always numbers, and cover only the calls for which they are known. A usage has
`unpriced_calls` if its cost leaves calls out, and `unmetered_calls` if its token counts do too.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

UNPRICED_CALLS = "unpriced_calls"
UNMETERED_CALLS = "unmetered_calls"
UNKNOWN_USAGE_KEYS = (UNPRICED_CALLS, UNMETERED_CALLS)
_TOTAL_KEYS = ("calls", "input_tokens", "output_tokens", "cost_usd")


def count_unknown_calls(note_codes: Collection[str], calls: int = 1) -> dict[str, int]:
    """Return the counts of unknown usage for so many calls, whose replies had notes with these codes."""
    if calls and "missing_usage" in note_codes:
        return {UNPRICED_CALLS: calls, UNMETERED_CALLS: calls}
    if calls and "unknown_price" in note_codes:
        return {UNPRICED_CALLS: calls}
    return {}


def sum_usage(usages: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Add up calls, tokens and cost, and the counts of unknown usage that are above 0. Seconds are left out."""
    total: dict[str, Any] = dict.fromkeys(_TOTAL_KEYS, 0)
    for usage in usages:
        for name in _TOTAL_KEYS:
            total[name] += usage.get(name, 0)
        for name in UNKNOWN_USAGE_KEYS:
            if usage.get(name):
                total[name] = total.get(name, 0) + usage[name]
    return total


def describe_usage(usage: Mapping[str, Any]) -> str:
    """Return the calls, tokens and cost as a line, such as "Model calls: 2; 90 tokens in, 8 out; cost unknown"."""
    tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
    if usage.get(UNMETERED_CALLS):
        tokens = f"at least {tokens}" if usage["input_tokens"] else "tokens unknown"
    cost = f"${usage['cost_usd']:.4f}"
    if usage.get(UNPRICED_CALLS):
        cost = f"at least {cost}" if usage["cost_usd"] else "cost unknown"
    return f"Model calls: {usage['calls']:,}; {tokens}; {cost}"
