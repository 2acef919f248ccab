"""The small shops' sheets of the benchmark of requirements."""

from pathlib import Path

from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources

CASES = Path(__file__).parents[1] / "benchmarks" / "cases"
SHEETS = ("laptops", "clothes", "flats", "meals", "games")


def locate_sheet(sheet):
    return str(CASES / "sheets" / sheet)


def load_vocabulary(sheet):
    return Resources(Context(data=locate_sheet(sheet))).engine.vocabulary


def build_vocabulary(text, tmp_path):
    (tmp_path / "items.csv").write_text(text, encoding="utf-8")
    return Resources(Context(data=str(tmp_path))).engine.vocabulary
