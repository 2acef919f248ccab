"""Which notes mean that code had to mend or replace something that a model wrote."""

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
"""A limit that was reached is none of them, nor is a list that was right when it was asked for again."""
