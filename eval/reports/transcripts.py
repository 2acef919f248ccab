"""transcripts.txt: each episode, as a person would read it."""

from collections.abc import Iterator, Mapping

from ..spec.cases import Case
from ..spec.episode import Turn
from ..store.run_folder import Row
from .answers import Answers
from .caveats import count, printable


def transcripts(case: Case, answers: Answers, titles: Mapping[str, str]) -> str:
    targets = "; ".join(f"{titles.get(item, '')} [{item}]".strip() for item in case.targets)
    lines = [f"=== Case {case.id}. Target: {targets}" if targets else f"=== Case {case.id}", ""]
    for label, row in answers.items():
        lines.append(f"--- {label}: {'failed. ' + row['error'] if row['error'] else _result(row)}")
        for number, turn in enumerate(row["transcript"], 1):
            for at, (who, text) in enumerate(spoken(turn, case, titles)):
                lines.append(f"{'' if at else number:>2} {who + ':':<9} {text}")
        lines.append("")
    return "".join(f"{printable(line)}\n" for line in lines)


def spoken(turn: Turn, case: Case, titles: Mapping[str, str]) -> Iterator[tuple[str, str]]:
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


def _result(row: Row) -> str:
    if "reward" in row["metrics"]:
        return f"reward {row['metrics']['reward']:.4g}"
    return f"found in {count(len(row['transcript']), 'turn')}" if row["metrics"]["success"] else "not found"
