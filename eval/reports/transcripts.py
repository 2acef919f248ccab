"""transcripts.txt: each episode, as a person would read it."""

from collections.abc import Iterator, Mapping

from ..spec.cases import Case
from ..spec.episode import TranscriptTurn
from ..store.run_folder import ResultRow
from .answers import RowsByMethod
from .format import format_count, replace_unprintable


def format_transcripts(case: Case, rows: RowsByMethod, titles: Mapping[str, str]) -> str:
    """Return every method's episode in one case."""
    title = f"=== Case {case.id}"
    if targets := "; ".join(f"{titles.get(item, '')} [{item}]".strip() for item in case.targets):
        title += f". Target: {targets}"
    if case.truth and "says" in case.truth:
        title += f". User: {case.truth['user']}"
    lines = [title, ""]
    for label, row in rows.items():
        lines.append(f"--- {label}: {_describe_outcome(row)}")
        for number, turn in enumerate(row["transcript"], 1):
            margin = str(number)
            for heading, text in iter_turn_lines(turn, case, titles):
                lines.append(f"{margin:>2} {heading + ':':<9} {text}")
                margin = ""
        lines.append("")
    return "".join(f"{replace_unprintable(line)}\n" for line in lines)


def iter_turn_lines(turn: TranscriptTurn, case: Case, titles: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the heading and text of each thing that happened in a turn, such as ("Shown", "Alien; Heat")."""

    def format_item(item: str) -> str:
        title = titles.get(item, item)
        return f"{title} (the target)" if item in case.targets else title

    shown = "; ".join(map(format_item, turn["items"]))
    if "ratings" in turn:
        lines = {
            "User": f"{turn['user']}, in round {turn['round']}" if "user" in turn else "",
            "Searched": turn["said"],
            "Shown": shown,
            "Rated": "; ".join(f"{titles.get(item, item)}: {stars:g}" for item, stars in turn["ratings"].items()),
        }
    else:
        lines = {
            "Leaked": turn.get("leaked", ""),
            "User": turn["said"],
            "Reply": " ".join(turn["reply"].split()),
            "Shown": shown,
            "Clicked": "; ".join(map(format_item, turn.get("clicks", []))),
        }
    for heading, text in (*lines.items(), *turn.get("asides", ())):
        if text:
            yield heading, text


def _describe_outcome(row: ResultRow) -> str:
    if row["error"]:
        return f"failed. {row['error']}"
    if "reward" in row["metrics"]:
        return f"reward {row['metrics']['reward']:.4g}"
    if row["metrics"]["success"]:
        return f"found in {format_count(len(row['transcript']), 'turn')}"
    if row["metrics"].get("give_ups"):
        return f"not found; the user left after {format_count(len(row['transcript']), 'turn')}"
    return "not found"
