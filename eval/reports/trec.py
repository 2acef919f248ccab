"""qrels.trec and METHOD.trec, from which trec_eval gets the figures that the reports have.

It sorts by score and not by rank, skips a query that a run lacks, and splits lines at white space. So scores are made
to fall strictly, an empty list gets a placeholder, and ids are percent-encoded where they must be.
"""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import count, pairwise
from typing import TextIO
from urllib.parse import quote

from ..metrics.scorer import blank_unoffered, list_offered
from ..spec.cases import Case
from ..store.run_folder import ResultRow
from .answers import RowsByMethod

QRELS_FILE = "qrels.trec"
_MAX_NAME_LENGTH = 100
_UNSAFE_IN_ID = re.compile(r"[\s%#\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# trec_eval holds scores as 32-bit floats, which must still tell them apart.
_MIN_RELATIVE_GAP = 1e-6
_MIN_GAP = 1e-30
_MAX_SCORE = 1e38


class TrecWriter:
    """Writes each case that is added to the judgements and to every method's run.

    Args:
        qrels: The open qrels.trec.
        runs: By label, the open file of that method's run.
        depth: The greatest cut-off.
        catalog_ids: Has at least the catalogue's items that the rows name.
    """

    def __init__(self, qrels: TextIO, runs: Mapping[str, TextIO], depth: int, catalog_ids: Container[str]) -> None:
        self._qrels = qrels
        self._runs = runs
        self._depth = depth
        self._catalog_ids = catalog_ids

    def add(self, case: Case, rows: RowsByMethod) -> None:
        """Write a case that every method has finished."""
        query = encode_id(case.id)
        self._qrels.writelines(f"{query} 0 {encode_id(target)} 1\n" for target in case.targets)
        for label, row in rows.items():
            documents = self._list_documents(case, row)
            scores = _make_falling(row.get("scores", ())[: len(documents)], len(documents))
            tag = encode_id(label.replace(" ", "_"))
            self._runs[label].writelines(
                f"{query} Q0 {document} {rank} {score:.9g} {tag}\n"
                for rank, (document, score) in enumerate(zip(documents, scores, strict=True), 1)
            )

    def _list_documents(self, case: Case, row: ResultRow) -> list[str]:
        """Return the list's ids. A repeat or an item that was not on offer keeps its place, as a placeholder."""
        items = row["items"]
        if case.weight is None:  # a weighted case also has an MRR without a cut-off
            items = items[: self._depth]
        if "invalid_answer" in row["notes"]:
            items = blank_unoffered(items, list_offered(case, self._catalog_ids))
        documents = []
        seen = {""}
        for rank, item in enumerate(items or [""], 1):
            documents.append(f"%none-{rank}" if item in seen else encode_id(item))  # no encoded id starts so
            seen.add(item)
        return documents


def encode_id(text: str) -> str:
    """Return an id as one field of a TREC file. `urllib.parse.unquote` gives it back."""
    return _UNSAFE_IN_ID.sub(lambda match: quote(match[0], errors="surrogatepass"), text)


def choose_file_names(labels: Iterable[str]) -> dict[str, str]:
    """Return each label's file name, which no file system takes for another's or for the judgements'."""
    names = {}
    taken = {QRELS_FILE}
    for label in labels:
        stem = re.sub(r"[^A-Za-z0-9_.=-]+", "_", label)[-_MAX_NAME_LENGTH:].strip("._-") or "method"
        candidates = (f"{stem}.trec" if number == 1 else f"{stem}-{number}.trec" for number in count(1))
        names[label] = next(name for name in candidates if name.lower() not in taken)
        taken.add(names[label].lower())
    return names


def _make_falling(scores: Sequence[float], length: int) -> list[float]:
    """Return a method's scores with each tie lowered a little, or else `length` down to 1.

    The latter is for a method that gave no scores, or whose list is not in their order.
    """
    is_ordered = all(earlier >= later for earlier, later in pairwise(scores))
    if len(scores) != length or not is_ordered or max(map(abs, scores)) > _MAX_SCORE:
        return [float(place) for place in range(length, 0, -1)]
    falling = [scores[0]]
    for score in scores[1:]:
        gap = max(abs(falling[-1]) * _MIN_RELATIVE_GAP, _MIN_GAP)
        falling.append(min(score, falling[-1] - gap))
    return falling
