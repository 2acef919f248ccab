"""The words of a message that belong to its request, though they look like small talk or a position in a list."""

from ..grammar.entities.history import find_reference_spans
from ..grammar.phrases import Tokens
from ..grammar.quantities.sort_orders import find_sort_orders
from ..grammar.vocabulary import Vocabulary


def find_reserved_offsets(text: str, vocabulary: Vocabulary) -> set[int]:
    """Return the offsets in each order ("oldest first") and in each reference such as "the last one I watched"."""
    tokens = Tokens(text)
    spans = [(phrase.first, phrase.end) for phrase in find_sort_orders(tokens, vocabulary)]
    spans += [(first, end) for first, end, parts in find_reference_spans(tokens) if parts.get("verb")]
    return {offset for first, end in spans for offset in range(tokens[first].start, tokens[end - 1].end)}
