"""The columns of a pickled pandas frame, read without pandas and without calling anything that the file names.

Every constructor on the allow-list becomes a stand-in that only records its arguments. Even NumPy's own are not
called: given a made-up state, they read memory that isn't theirs.
"""

import pickle
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, Self

import numpy as np

from ....core.errors import RecgraphError

_ALLOWED = {
    "builtins": "slice bytes",
    "_codecs": "encode",
    "numpy": "ndarray dtype",
    "numpy.core.multiarray": "_reconstruct scalar",
    "numpy.core.numeric": "_frombuffer",
    "pandas": "DataFrame Index RangeIndex MultiIndex DatetimeIndex CategoricalIndex Categorical CategoricalDtype "
    "StringDtype",
    "pandas.arrays": "StringArray DatetimeArray",
    "pandas.core.frame": "DataFrame",
    "pandas.core.internals.managers": "BlockManager",
    "pandas.core.internals.blocks": "new_block",
    "pandas._libs.internals": "_unpickle_block",
    "pandas._libs.arrays": "__pyx_unpickle_NDArrayBacked",
    "pandas.core.indexes.base": "_new_Index Index",
    "pandas.core.indexes.range": "RangeIndex",
    "pandas.core.indexes.numeric": "Int64Index UInt64Index Float64Index",
    "pandas.core.indexes.category": "CategoricalIndex",
    "pandas.core.indexes.multi": "MultiIndex",
    "pandas.core.indexes.datetimes": "_new_DatetimeIndex DatetimeIndex",
    "pandas.core.arrays.datetimes": "DatetimeArray",
    "pandas.core.arrays.categorical": "Categorical",
    "pandas.core.arrays.string_": "StringArray StringDtype",
    "pandas.core.dtypes.dtypes": "CategoricalDtype",
    "pandas._libs.missing": "NA",
}
_RENAMED = {"numpy._core": "numpy.core", "__builtin__": "builtins"}
_DAMAGE = (
    pickle.UnpicklingError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RecursionError,
    TypeError,
    ValueError,
)


class _StandIn:
    name = ""
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> Self:
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    path: Path

    def find_class(self, module: str, name: str) -> type:
        usual = next(
            (new + module.removeprefix(old) for old, new in _RENAMED.items() if module.startswith(old)), module
        )
        if name not in _ALLOWED.get(usual, "").split():
            raise RecgraphError(
                f"{self.path} names {f'{module}.{name}'[:100]!r}, which is no part of a plain data frame, so it is "
                "refused. Nothing in it was run. Use the authors' file, or save a frame of lists, text and numbers."
            )
        return type(name, (_StandIn,), {"name": name})


def read_pickled_columns(path: Path, wanted: Collection[str]) -> dict[str, list[Any]]:
    """Those of the wanted columns that the frame has, in plain lists, text and numbers. Its index is ignored."""
    try:
        with path.open("rb") as file:
            reader = _Reader(file)
            reader.path = path
            frame = reader.load()
        if not isinstance(frame, _StandIn) or frame.name != "DataFrame":
            raise RecgraphError(f"{path} holds no pandas data frame. Use the authors' file.")
        return _columns(frame.state["_mgr"], wanted)
    except OSError as error:
        raise RecgraphError(f"Can't read {path}: {error.strerror}. Check that the file is there.") from error
    except _DAMAGE as error:
        raise RecgraphError(
            f"{path} is damaged, or is no frame pickled by pandas 1.3 or later ({str(error)[:100]}). Download it again."
        ) from error


def _columns(manager: _StandIn, wanted: Collection[str]) -> dict[str, list[Any]]:
    """pandas keeps the columns of one type together in a block, with their places among all the columns."""
    blocks, axes = manager.arguments[:2]
    names = _plain(axes[0].arguments[1]["data"])
    columns: dict[str, list[Any]] = {}
    for block in blocks:
        values, placed = block.arguments[:2]
        own = names[slice(*placed.arguments)] if placed.name == "slice" else [names[at] for at in _plain(placed)]
        if any(name in wanted for name in own):
            rows = _plain(values) if values.name in ("_reconstruct", "_frombuffer") else [_plain(values)]
            columns |= {name: row for name, row in zip(own, rows, strict=True) if name in wanted}
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError("its columns differ in length")
    return columns


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if not isinstance(value, _StandIn):
        return None if isinstance(value, type) else value  # pandas.NA is a name that is never called
    match value.name, value.arguments, value.state:
        case "_reconstruct", _, (_, shape, dtype, fortran, data):
            return _array(data, dtype, shape, "F" if fortran else "C")
        case "_frombuffer", (data, dtype, shape, order), _:
            return _array(data, dtype, shape, order)
        case "scalar", (dtype, data), _:
            return _array(data, dtype, (), "C") if _bytes(data) else ""
        case "__pyx_unpickle_NDArrayBacked", (kind, *_), state if kind.name == "StringArray":
            return _plain(next(part for part in state if getattr(part, "name", "") == "_reconstruct"))
    raise ValueError(f"a column that is needed holds a {value.name}")


def _array(data: Any, dtype: _StandIn, shape: tuple[int, ...], order: Any) -> Any:
    code, ends = dtype.arguments[0], dtype.state[1]
    if code in ("O4", "O8"):  # objects are listed row by row, whatever their order in memory
        return np.fromiter(map(_plain, data), dtype=object, count=len(data)).reshape(shape).tolist()
    if not re.fullmatch(r"[<>|=][biufU]\d{1,6}", ends + code):
        raise ValueError(f"a column that is needed has the type {code}")
    return np.frombuffer(_bytes(data), ends + code).reshape(shape, order=order).tolist()


def _bytes(data: Any) -> bytes:
    if isinstance(data, _StandIn):  # protocol 2 has no bytes, and spells them as Latin-1 text
        return data.arguments[0].encode("latin-1") if data.arguments else b""
    return memoryview(data).tobytes()
