"""Reads the columns of a pickled pandas frame, without pandas and without calling anything that the file names.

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

_ALLOWED_NAMES = {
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
_MODULE_ALIASES = {"numpy._core": "numpy.core", "__builtin__": "builtins"}
_DAMAGED_FILE_ERRORS = (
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
    """Takes the place of an object in the pickle, and records its constructor's arguments and its state."""

    name = ""
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> Self:
        instance = super().__new__(cls)
        instance.arguments = arguments
        return instance

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _RestrictedUnpickler(pickle.Unpickler):
    path: Path

    def find_class(self, module: str, name: str) -> type:
        canonical_module = module
        for alias, replacement in _MODULE_ALIASES.items():
            if module.startswith(alias):
                canonical_module = replacement + module.removeprefix(alias)
                break
        if name not in _ALLOWED_NAMES.get(canonical_module, "").split():
            full_name = f"{module}.{name}"[:100]
            raise RecgraphError(
                f"{self.path} names {full_name!r}, which is no part of a plain data frame, so it is "
                "refused. Nothing in it was run. Use the authors' file, or save a frame of lists, text and numbers."
            )
        return type(name, (_StandIn,), {"name": name})


def read_pickled_columns(path: Path, wanted: Collection[str]) -> dict[str, list[Any]]:
    """Return the wanted columns that the frame has, as plain lists, text and numbers. Its index is ignored.

    Raises:
        RecgraphError: If the file is unreadable or damaged, holds no frame, or names anything that is
            not on the allow-list.
    """
    try:
        with path.open("rb") as file:
            unpickler = _RestrictedUnpickler(file)
            unpickler.path = path
            frame = unpickler.load()
        if not isinstance(frame, _StandIn) or frame.name != "DataFrame":
            raise RecgraphError(f"{path} holds no pandas data frame. Use the authors' file.")
        return _extract_columns(frame.state["_mgr"], wanted)
    except OSError as error:
        raise RecgraphError(f"Can't read {path}: {error.strerror}. Check that the file is there.") from error
    except _DAMAGED_FILE_ERRORS as error:
        raise RecgraphError(
            f"{path} is damaged, or is no frame pickled by pandas 1.3 or later ({str(error)[:100]}). Download it again."
        ) from error


def _extract_columns(manager: _StandIn, wanted: Collection[str]) -> dict[str, list[Any]]:
    """Read the wanted columns from a BlockManager.

    pandas keeps the columns of one type together in a block, with their positions among all columns.
    """
    blocks, axes = manager.arguments[:2]
    all_names = _decode(axes[0].arguments[1]["data"])
    columns: dict[str, list[Any]] = {}
    for block in blocks:
        values, positions = block.arguments[:2]
        if positions.name == "slice":
            names = all_names[slice(*positions.arguments)]
        else:
            names = [all_names[position] for position in _decode(positions)]
        if not any(name in wanted for name in names):
            continue
        # A NumPy array has a row for each column, and an extension array is a single column.
        is_numpy = values.name in ("_reconstruct", "_frombuffer")
        block_columns = _decode(values) if is_numpy else [_decode(values)]
        for name, column in zip(names, block_columns, strict=True):
            if name in wanted:
                columns[name] = column
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError("its columns differ in length")
    return columns


def _decode(value: Any) -> Any:
    """Convert a value from the pickle to plain lists, text and numbers."""
    if isinstance(value, list | tuple):
        return [_decode(element) for element in value]
    if isinstance(value, type):  # pandas.NA is a name that is never called
        return None
    if not isinstance(value, _StandIn):
        return value
    match value.name, value.arguments, value.state:
        case "_reconstruct", _, (_, shape, dtype, is_fortran, data):
            return _decode_array(data, dtype, shape, "F" if is_fortran else "C")
        case "_frombuffer", (data, dtype, shape, order), _:
            return _decode_array(data, dtype, shape, order)
        case "scalar", (dtype, data), _:
            if not _decode_bytes(data):
                return ""
            return _decode_array(data, dtype, (), "C")
        case "__pyx_unpickle_NDArrayBacked", (array_class, *_), state if array_class.name == "StringArray":
            return _decode(next(part for part in state if getattr(part, "name", "") == "_reconstruct"))
    raise ValueError(f"a column that is needed holds a {value.name}")


def _decode_array(data: Any, dtype: _StandIn, shape: tuple[int, ...], order: Any) -> Any:
    type_code = dtype.arguments[0]
    byte_order = dtype.state[1]
    if type_code in ("O4", "O8"):  # objects are listed row by row, whatever their order in memory
        return np.fromiter(map(_decode, data), dtype=object, count=len(data)).reshape(shape).tolist()
    if not re.fullmatch(r"[<>|=][biufU]\d{1,6}", byte_order + type_code):
        raise ValueError(f"a column that is needed has the type {type_code}")
    array = np.frombuffer(_decode_bytes(data), byte_order + type_code)
    return array.reshape(shape, order=order).tolist()


def _decode_bytes(data: Any) -> bytes:
    if not isinstance(data, _StandIn):
        return memoryview(data).tobytes()
    if not data.arguments:
        return b""
    return data.arguments[0].encode("latin-1")  # protocol 2 has no bytes, and spells them as Latin-1 text
