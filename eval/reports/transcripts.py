"""transcripts.txt: each episode, as a person would read it."""

from collections.abc import Iterator, Mapping

from ..spec.cases import Case
from ..spec.episode import TranscriptTurn
from ..store.run_folder import ResultRow
from .answers import RowsByMethod
from .caveats import format_count, replace_unprintable


def format_transcripts(case: Case, answers: RowsByMethod, titles: Mapping[str, str]) -> str:
    targets = "; ".join(f"{titles.get(item, '')} [{item}]".strip() for item in case.targets)
    lines = [f"=== Case {case.id}. Target: {targets}" if targets else f"=== Case {case.id}", ""]
    for label, row in answers.items():
        lines.append(f"--- {label}: {'failed. ' + row['error'] if row['error'] else _result(row)}")
        for number, turn in enumerate(row["transcript"], 1):
            for at, (who, text) in enumerate(iter_turn_lines(turn, case, titles)):
                lines.append(f"{'' if at else number:>2} {who + ':':<9} {text}")
        lines.append("")
    return "".join(f"{replace_unprintable(line)}\n" for line in lines)


def iter_turn_lines(turn: TranscriptTurn, case: Case, titles: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Who or what, and the words."""

    def named(items: list[str]) -> str:
        return "; ".join(titles.get(item, item) + " (the target)" * (item in case.targets) for item in items)

    parts = {"Leaked": turn.get("leaked", ""), "User": turn["said"], "Reply": " ".join(turn["reply"].split())}
    parts |= {"Shown": named(turn["items"]), "Clicked": named(turn.get("clicks", []))}
    if "ratings" in turn:
        rated = "; ".join(f"{titles.get(item, item)}: {stars:g}" for item, stars in turn["ratings"].items())
        who = f"{turn['user']}, in round {turn['round']}" if "user" in turn else ""
        parts = {"User": who, "Searched": turn["said"], "Shown": parts["Shown"], "Rated": rated}
    return ((who, text) for who, text in (*parts.items(), *turn.get("asides", ())) if text)


def _result(row: ResultRow) -> str:
    if "reward" in row["metrics"]:
        return f"reward {row['metrics']['reward']:.4g}"
    return f"found in {format_count(len(row['transcript']), 'turn')}" if row["metrics"]["success"] else "not found"
