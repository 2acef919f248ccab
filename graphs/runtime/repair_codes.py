"""The note codes that mean that code had to repair or replace a model's output."""

REPAIR_NOTE_CODES = frozenset(
    {
        "repaired_list",
        "unusable_reply",
        "failed_tool_call",
        "repeated_call",
        "too_many_calls",
        "unsupported_constraint",
        "refused_merge",
        "refused_rewrite",
        "refused_split",
        "dropped_claim",
        "ungrounded_reply",
    }
)
"""Reaching a limit is not a repair, and neither is a retry that gave a valid list."""
