"""Small files in the authors' layout. pandas isn't installed, so its pickles are spelled out."""

import csv
import io
import pickle

import numpy as np

from recgraph.eval.benchmarks.instructrec.benchmark import prepare
from recgraph.eval.spec.config import EvalConfig
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources


def _pickle_value(value):
    """The opcodes that push a value. Protocol 2 has no frames, and numbers its memo afresh, so they can be joined."""
    return pickle.dumps(value, 2)[2:-1]


def _pickle_name(dotted):
    return pickle.GLOBAL + "\n".join([*dotted.rsplit(".", 1), ""]).encode()


def _pickle_tuple(*parts):
    return pickle.MARK + b"".join(parts) + pickle.TUPLE


def _pickle_call(dotted, *arguments):
    return _pickle_name(dotted) + _pickle_tuple(*arguments) + pickle.REDUCE


def pickle_frame(rows):
    names = list(rows[0])
    cells = np.fromiter((row[name] for name in names for row in rows), object).reshape(len(names), len(rows))
    block = _pickle_call(
        "pandas._libs.internals._unpickle_block",
        _pickle_value(cells),
        _pickle_value(slice(0, len(names), 1)),
        _pickle_value(2),
    )
    index = _pickle_call(
        "pandas.core.indexes.base._new_Index", _pickle_value(None), _pickle_value({"data": np.array(names, object)})
    )
    manager = _pickle_call("pandas.core.internals.managers.BlockManager", _pickle_tuple(block), _pickle_tuple(index))
    state = pickle.MARK + _pickle_value("_mgr") + manager + pickle.DICT
    return _pickle_call("pandas.core.frame.DataFrame") + state + pickle.BUILD + pickle.STOP


def make_user(items, **more):
    """The last item is the target, and items 20 to 28 are its rivals."""
    return {
        "asin": items,
        "reviewText": [f"review of {item}" for item in items],
        "title": [f"Book {item}" for item in items],
        "instruction": "Something gentle.",
        "persona": "a quokka keeper",
        "ranked_lists": np.array([*range(20, 29), items[-1]]),
        **more,
    }


def write_domain(folder, rows, domain="books", variant="", descriptions=None):
    text = io.StringIO()
    items = [
        (index, f"00{index}", f"Book {index}", (descriptions or {}).get(index, f"['About {index}.']"))
        for index in range(40)
    ]
    csv.writer(text).writerows([("index", "asin", "title", "description"), *items])
    (folder / f"combined_{domain}_asin_mapping.csv").write_bytes(text.getvalue().encode())
    (path := folder / f"{domain}All_recagent{variant}.pkl").write_bytes(pickle_frame(rows))
    return path


def prepare_benchmark(data, seed=0, **config):
    """The benchmark, its cases by id, and the data that its methods see."""
    benchmark = prepare(
        EvalConfig(benchmark="instructrec", methods=["random"], **config), Resources(Context(data=str(data), seed=seed))
    )
    return (
        benchmark,
        {case.id: case for case in benchmark.cases()},
        Resources(Context(data=benchmark.data)).source.load(),
    )


def dump_visible_text(benchmark, cases, training):
    """All the text that a method could come by."""
    catalog = training.catalog.frame.write_ndjson()
    return f"{benchmark.protocol} {cases} {catalog} {training.interactions.frame.write_csv()}"
