"""Reading data frames, and streams of them, without copying a whole column."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from fastglove._runtime.errors import InputError
from fastglove._runtime.words import as_items, describe
from fastglove.text.tables.cells import Columns, arrow, field_of, find_nested, names_of

NAME = "the table"
_FIRST_ROWS, _MOST_ROWS = 16, 1 << 14
_ROWS_OF_A_STREAM = 1000


def read_frame(frame: Any, wanted: Sequence[Any], size: int, errors: str) -> Iterator[Columns]:
    for part in _parts(frame, wanted):
        if (headings := _headings(part)) is not None:
            paths = [find_nested(each, headings, NAME) for each in wanted]
            columns = [_sliceable(part[path[0]]) for path in paths]
        elif len(wanted) == 1 and (hasattr(part, "to_pylist") or hasattr(part, "to_frame")):
            paths, columns = [list(wanted)], [part]
        else:
            raise InputError(
                f"a table is a path, a list of paths or a data frame, not the {describe(part)}"
            )
        if len(set(map(len, columns))) > 1:
            raise InputError(f"the columns {wanted} of the table differ in length")
        at, rows = 0, _FIRST_ROWS if part is frame else _ROWS_OF_A_STREAM
        while at < len(columns[0]):
            batch = [
                field_of(_as_arrow(column, slice(at, at + rows), path[0], errors), path, NAME)
                for column, path in zip(columns, paths, strict=True)
            ]
            yield batch
            at, per_row = at + rows, sum(8 + each.nbytes // len(each) for each in batch)
            rows = max(1, min(4 * rows, _MOST_ROWS, size // per_row))


def _parts(frame: Any, wanted: Sequence[Any]) -> Any:
    """Frames that hold their rows, one after another."""

    def chosen(headings: list[str]) -> list[str]:
        return list(dict.fromkeys(find_nested(each, headings, NAME)[0] for each in wanted))

    if isinstance(frame, Mapping):
        return [frame]
    if hasattr(type(frame), "with_format"):  # Hugging Face's, which may not know their columns
        frame = frame.select_columns(chosen(frame.column_names)) if frame.column_names else frame
        return frame.with_format("arrow").iter(_ROWS_OF_A_STREAM)
    if hasattr(type(frame), "collect") and hasattr(frame, "collect_schema"):  # Polars' LazyFrame
        return frame.select(chosen(frame.collect_schema().names())).collect_batches()
    if hasattr(type(frame), "npartitions"):  # Dask's
        return (part.compute() for part in frame.partitions)
    if hasattr(frame, "__arrow_c_stream__") and not is_held(frame):
        return arrow().RecordBatchReader.from_stream(frame)
    return [frame]


def is_held(frame: Any) -> bool:
    """Whether it has all its rows, as a stream or a database's query does not."""
    return hasattr(frame, "__len__") and not hasattr(type(frame), "fetchall")


def _headings(frame: Any) -> list[Any] | None:
    if isinstance(frame, Mapping):
        return list(frame)
    names = (each for each in ("column_names", "columns") if hasattr(type(frame), each))
    return next((list(getattr(frame, each)) for each in names), None)


def _sliceable(column: Any) -> Any:
    cells = column if hasattr(column, "to_pylist") else as_items(column, "a column")
    return cells if hasattr(cells, "__getitem__") else list(cells)


def _as_arrow(column: Any, at: slice, title: Any, errors: str) -> Any:
    """Python's own objects, and cells of several kinds, are named here and now."""
    pa, cells = arrow(), getattr(column, "iloc", column)[at]
    kind = str(getattr(cells, "dtype", ""))
    if hasattr(cells, "to_arrow") and kind != "Object":
        cells = cells.to_arrow()
    elif kind == "category":  # or each slice would bring all the categories
        cells = cells.astype(object)
    if isinstance(cells, pa.ChunkedArray | pa.Array):
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
        array = pa.array(cells, from_pandas=True)
        may_mix = kind in ("", "object", "category") and not pa.types.is_string(array.type)
        is_mixed = may_mix and len({*map(type, cells)} - {type(None)}) > 1  # Arrow would cast them
        if not (is_mixed or isinstance(array.type, pa.BaseExtensionType)):
            return _as_arrow(array, slice(None), title, errors)
    try:
        return names_of(cells, errors)
    except ValueError as error:
        raise InputError(f"{NAME}: a cell of {title!r} {error}") from error
