"""Trainer: the settings of a fit."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from fastglove import settings
from fastglove._runtime.checks import real_number
from fastglove._runtime.errors import SettingError
from fastglove._runtime.machine import Memory, Resources, StrPath
from fastglove._runtime.progress import ProgressCallback
from fastglove.counting import VocabularyLike
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.fitting import Fit, load_start
from fastglove.models.model import Model
from fastglove.models.training import Epoch
from fastglove.settings import CountSettings, TrainSettings, pick
from fastglove.text.corpus import CorpusLike
from fastglove.vectors.vectors import Vectors

if TYPE_CHECKING:
    from distributed import Client


@dataclass(kw_only=True, eq=False, repr=False)
class Trainer:
    """Trains word vectors. See docs/training.md for each setting.

    None stands for a default that the objective, the data or the machine decides. `threads`,
    `memory` and `workdir` change no bit of the result.
    """

    dim: int = settings.DIM
    window: int = settings.WINDOW
    min_count: int = settings.MIN_COUNT
    max_vocab: int | None = None
    symmetric: bool | None = None
    weighting: str | None = None
    subsample: float | None = None
    vocabulary: VocabularyLike | None = None
    x_max: float | None = None
    alpha: float = settings.ALPHA
    epochs: int | None = None
    learning_rate: float | None = None
    optimizer: str = "fast"
    objective: str = "glove"
    negatives: float = settings.NEGATIVES
    hold: float = settings.HOLD
    tolerance: float | None = None
    seed: int = settings.SEED
    threads: int | None = None
    memory: Memory = None
    workdir: StrPath | None = None

    def fit(
        self,
        source: CorpusLike | Cooccurrences | None,
        *,
        init: Model | Vectors | StrPath | None = None,
        checkpoint: StrPath | None = None,
        output: StrPath | None = None,
        progress: ProgressCallback | None = None,
        on_epoch: Callable[[Epoch], object] | None = None,
        client: "Client | None" = None,
    ) -> Model:
        """Train on a corpus, on counts (or their folder), or on from a checkpoint's folder.

        `init` gives vectors to fine-tune. `checkpoint` is a folder that keeps the run, and from
        which the same call resumes it. `on_epoch` can read the model and stop the run.
        """
        values = self.get_params()
        optional = [f.name for f in fields(Trainer) if f.default is None]
        training, counting = (pick(k, values, optional) for k in (TrainSettings, CountSettings))
        CountSettings(**counting)
        resources = Resources.resolve(self.threads, self.memory, self.workdir)
        tolerance = None if self.tolerance is None else real_number("tolerance", self.tolerance)
        start = None if init is None else load_start(init)
        if start is not None and training.setdefault("dim", start.dim) != start.dim:
            raise SettingError(f"init has {start.dim} dimensions, but dim is {self.dim}")
        return Fit(
            TrainSettings(**training),
            counting,
            self.vocabulary,
            resources,
            start,
            progress,
            on_epoch,
            tolerance,
            output,
        ).run(source, checkpoint, client)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name, as in scikit-learn."""
        own = inspect.signature(type(self)).parameters.values()
        names = [p.name for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if any(p.kind is p.VAR_KEYWORD for p in own):  # a subclass that passes ours on
            names += [field.name for field in fields(self)]
        return {name: getattr(self, name) for name in names}

    def set_params(self, **params: Any) -> "Trainer":
        if unknown := params.keys() - self.get_params().keys():
            raise SettingError(f"Trainer has no setting {min(unknown)!r}")
        vars(self).update(params)
        return self

    def clone(self, **changes: Any) -> "Trainer":
        return type(self)(**self.get_params()).set_params(**changes)

    def __repr__(self) -> str:
        defaults = {field.name: field.default for field in fields(self)}
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if (type(value), repr(value)) != (type(defaults.get(name)), repr(defaults.get(name)))
        )
        return f"{type(self).__name__}({', '.join(changed)})"
