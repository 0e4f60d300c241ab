"""Makes an Arrow table of whatever `mine` is given, sharing its memory where Arrow can."""

import itertools
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.blocks import Block
from transforms.errors import UserError
from transforms.io.input_options import InputOptions
from transforms.io.memory import ORIGIN
from transforms.io.tabular import cells
from transforms.io.tabular.headers import columns_to_read
from transforms.io.tabular.rows import folded

_BASKETS_PER_CHUNK = 1 << 17


def as_table(data: Any, options: InputOptions) -> tuple[pa.Table, InputOptions]:
    """The table, and the options with the layout that the data's own type implies."""
    if _is(data, "polars", "LazyFrame"):
        data = data.collect()
    if isinstance(data, np.ndarray) and data.ndim == 2 and _is_onehot_array(data, options):
        data, options = pd.DataFrame(data), replace(options, layout="onehot")
    if isinstance(data, pd.DataFrame):
        if not _is_sparse_onehot(data, options):
            return _with_layout(_from_pandas(data, options), options)
        lists = _from_sparse(data.sparse.to_coo(), [*map(text.text_of, data.columns)])
    elif _is(data, "scipy.sparse", "sparray") or _is(data, "scipy.sparse", "spmatrix"):
        lists = _from_sparse(data, None)
    elif isinstance(data, pa.Array | pa.ChunkedArray) or _is(data, "polars", "Series"):
        lists = pa.chunked_array([data] if isinstance(data, pa.Array) else data)
    elif hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        return _with_layout(pa.table(data), options)
    elif isinstance(data, Iterable) and not isinstance(data, bytes):
        lists = _from_baskets(data.values() if isinstance(data, Mapping) else data, options.splits_cells)
    else:
        raise UserError(f"Cannot mine {type(data).__name__}. Give a path, a frame, a sparse matrix or lists of items.")
    if options.named_columns or options.shape == "categorical":
        raise UserError("These baskets have no columns for an option to name. Give a frame, or drop the option.")
    return pa.table({"items": lists}), replace(options, layout="baskets", item_column=("items",))


def _is(data: Any, module: str, kind: str) -> bool:
    """Without importing a library that the caller does not use."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], kind))


def _is_onehot_array(array: np.ndarray, options: InputOptions) -> bool:
    if options.layout:
        return options.layout == "onehot"
    return array.dtype.kind in "biuf" and bool(((array == 0) | (array == 1)).all())


def _is_sparse_onehot(frame: pd.DataFrame, options: InputOptions) -> bool:
    kinds = {*frame.dtypes}
    is_sparse = all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds)
    return bool(kinds) and is_sparse and options.layout in (None, "onehot") and not options.named_columns


def _with_layout(table: pa.Table, options: InputOptions) -> tuple[pa.Table, InputOptions]:
    """A table of nothing but flags, as mlxtend makes, can only be one-hot."""
    table = table.select(columns_to_read(table.column_names, options, ORIGIN))
    columns = table.columns
    if not options.needs_header and not options.layout and columns and all(map(_holds_flags, columns)):
        options = replace(options, layout="onehot")
    return table, options


def _holds_flags(column: pa.ChunkedArray) -> bool:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return {*pc.unique(column.cast(cells.workable_type(column.type))).to_pylist()} <= {0, 1, None}
    return pa.types.is_boolean(column.type)


def _from_pandas(frame: pd.DataFrame, options: InputOptions) -> pa.Table:
    """A level of the index counts as a column only if an option names it."""
    names = [" ".join(map(text.text_of, name)) if isinstance(name, tuple) else text.text_of(name) for name in frame]
    asked = set(folded(options.named_columns)) - set(folded(names))
    levels = [level for level in frame.index.names if level is not None and folded([str(level)])[0] in asked]
    names += map(str, levels)
    positions = columns_to_read(names, options, ORIGIN)
    columns = (
        frame.iloc[:, at] if at < frame.shape[1] else frame.index.get_level_values(levels[at - frame.shape[1]])
        for at in positions
    )
    wanted = [names[at] for at in positions]
    return pa.table([*map(_from_series, columns, wanted, strict=True)], wanted)


def _from_series(series: Any, name: str) -> Any:
    if isinstance(series.dtype, pd.SparseDtype):
        series = np.asarray(series)
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, names = series.array.codes, _from_series(series.array.categories, name)
        names = names.combine_chunks() if isinstance(names, pa.ChunkedArray) else names
        return pa.DictionaryArray.from_arrays(codes, names, mask=codes < 0)
    # Arrow would force mixed values into the type of the first, and loses the text of intervals and periods.
    is_mixed = series.dtype == object and pd.api.types.infer_dtype(series).startswith(("mixed", "date", "unknown"))
    if not is_mixed and not isinstance(series.dtype, pd.IntervalDtype | pd.PeriodDtype):
        try:
            return pa.array(series, from_pandas=True)
        except pa.ArrowException, OverflowError:
            pass
    return cells.column_of(series.tolist(), name)


def _from_sparse(matrix: Any, names: list[str] | None) -> pa.Array:
    """Without `names`, an item is its column's number."""
    if matrix.ndim != 2:
        raise UserError("A sparse matrix needs a row for each basket and a column for each item.")
    matrix = matrix.tocsr()
    if not matrix.has_canonical_format or not (matrix.data > 0).all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        if (negative := matrix.data < 0).any():
            row = np.searchsorted(matrix.indptr, negative.argmax(), side="right") - 1
            raise UserError(f"{ORIGIN}, row {row}: a negative number means neither present nor absent. Make it 0.")
        matrix.data = matrix.data > 0
        matrix.eliminate_zeros()
    items = pa.array(matrix.indices[: matrix.nnz])
    items = items if names is None else pa.DictionaryArray.from_arrays(items, text.strings(names))
    return pa.LargeListArray.from_arrays(matrix.indptr.astype(np.int64), items)


def _from_baskets(baskets: Iterable[Any], splits_text: bool) -> pa.ChunkedArray:
    """With `splits_text`, a basket may be one text, which a later step splits into items."""
    # pandas marks a missing list with NaN.
    present = iter(baskets.dropna() if isinstance(baskets, pd.Series) else baskets)
    chunks = []
    while chunk := list(itertools.islice(present, _BASKETS_PER_CHUNK)):
        block = Block.of(([one] if isinstance(one, str) else one for one in chunk) if splits_text else chunk)
        items = pa.DictionaryArray.from_arrays(block.baskets.values, text.to_arrow(block.names))
        chunks.append(pa.ListArray.from_arrays(block.baskets.offsets, items))
    return pa.chunked_array(chunks, pa.list_(pa.dictionary(pa.int32(), pa.large_string())))
