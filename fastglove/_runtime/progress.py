"""How long stages tell their caller where they are."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    """One report. A stage's last report has `done == total`."""

    stage: str
    done: int
    total: int | None  # None while unknown, as for a stream
    unit: str
    loss: float | None = None


ProgressCallback = Callable[[Progress], object]


class Meter:
    """Counts one stage's work and reports it, on the thread that called the library."""

    def __init__(
        self,
        callback: ProgressCallback | None,
        stage: str,
        total: int | None,
        unit: str,
        done: int = 0,
    ) -> None:
        self._callback = callback
        self._state = Progress(stage, done, total, unit)
        self.advance(0)

    def advance(self, amount: int, loss: float | None = None) -> None:
        stage, done, total, unit, last_loss = self._state
        if total is not None and done + amount > total:  # the total was an estimate
            total = done + amount + 1
        self._state = Progress(
            stage, done + amount, total, unit, last_loss if loss is None else loss
        )
        if self._callback is not None:
            self._callback(self._state)

    def finish(self) -> None:
        if self._state.done != self._state.total:
            self._state = self._state._replace(total=self._state.done)
            self.advance(0)
