"""Results as lists of named tuples, which print as tables and go into data frames."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from fastglove._runtime.errors import import_extra
from fastglove._runtime.words import aligned, printable
from fastglove.studies.documents import Name

_ROWS_SHOWN, _WORDS_SHOWN = 40, 3


class Change(NamedTuple):
    """How a word differs between the groups a and b."""

    word: str
    distance: float  # 1 - the cosine of its mean contexts in the two
    usual: float  # its distance between random regroupings
    excess: float  # the first less the second
    q: float  # the lowest false-discovery rate at which it counts as changed
    significant: bool
    count_a: int
    count_b: int
    neighbors_a: list[str]
    neighbors_b: list[str]
    texts_a: int  # that use it; documents, where runs or documents are regrouped
    texts_b: int
    contexts_a: list[str]  # that stand near it more often on this side
    contexts_b: list[str]
    example_a: str
    example_b: str


class Estimate(NamedTuple):
    """The value on the whole text, its interval, and its standard error over `n` resamples."""

    value: float
    low: float
    high: float
    error: float
    n: int

    def __repr__(self) -> str:
        return f"<Estimate {self.value:.3g}, from {self.low:.3g} to {self.high:.3g}>"


class Similarity(NamedTuple):
    group: Name | None
    word: str
    other: str
    value: float
    low: float
    high: float


class Neighbor(NamedTuple):
    word: str
    share: float  # of the resamples in which it is among the nearest


class Rows[Row](list[Row]):
    """A list of named tuples of one kind."""

    def __init__(self, kind: Any = None, rows: Iterable[Row] = ()) -> None:
        super().__init__(rows)
        self.columns: list[str] = list(kind._fields) if kind else []

    def to_pandas(self) -> Any:
        """A data frame with a column for each field."""
        return import_extra("pandas", "pandas").DataFrame(list(self), columns=self.columns)

    def cells(self, most: int | None = None) -> list[list[str]]:
        """The headings and the rows, as text."""
        rows = ([_cell(getattr(row, name)) for name in self.columns] for row in self[:most])
        return [self.columns, *rows]

    def __repr__(self) -> str:
        table, more = aligned(self.cells(_ROWS_SHOWN), len(self.columns)), len(self) - _ROWS_SHOWN
        return f"{table}\n... and {more:,} more" if more > 0 else table


def _cell(value: object) -> str:
    if isinstance(value, list):
        value = " ".join(value[:_WORDS_SHOWN])
    return f"{value:.3f}" if isinstance(value, float) else printable(str(value))
