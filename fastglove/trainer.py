"""Trainer: the settings of a fit, and its stages in order."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from fastglove._io.folders import check_output_folder, stored_kind
from fastglove._io.outputs import is_within
from fastglove._runtime.checks import whole_number
from fastglove._runtime.errors import OutputError, SettingError
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.machines import Client
from fastglove.counts.stages import VocabularyLike
from fastglove.memory import MemoryPlan
from fastglove.model import Model
from fastglove.settings import RESAMPLES, documented
from fastglove.text.corpus import Corpus, CorpusLike, as_corpus
from fastglove.training.checkpoint import Checkpoint, open_checkpoint
from fastglove.training.epochs import Epoch, run_epochs, start_training
from fastglove.training.finetuning import Start
from fastglove.training.plan import Plan
from fastglove.training.result import finished_model
from fastglove.vectors.vectors import Vectors
lazy from fastglove.studies.groups import Groups, fit_groups
lazy from fastglove.studies.resamples import Resamples, bootstrap
lazy from fastglove.studies.study import Runner
lazy from fastglove.studies.texts import Texts


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class Trainer:
    """Trains word vectors. A setting that is None follows the recipe, the data or the machine.

    As in scikit-learn, settings are kept as given, and checked by `fit`.
    """

    recipe: str | None = None
    dim: int | None = None
    objective: str | None = None
    optimizer: str | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    x_max: float | None = None
    alpha: float | None = None
    negatives: float | None = None
    warmup: int | None = None
    tied: bool | None = None
    blend: float | None = None
    subwords: bool | None = None
    word_order: bool | None = None
    matching: float | None = None
    hold: float | None = None
    tolerance: float | None = None
    subsample: float | None = None
    seed: int | None = None
    window: int | str | None = None
    min_count: int | None = None
    max_vocab: int | None = None
    symmetric: bool | None = None
    weighting: str | None = None
    vocabulary: VocabularyLike | None = None
    threads: int | None = None
    memory: Memory = None
    workdir: StrPath | None = None

    @classmethod
    def best(cls, **settings: Any) -> Trainer:
        """A trainer with the highest-scoring settings that we know.

        Args:
            settings: Those of `Trainer`, which take the place of the chosen ones.
        """
        return cls(recipe="best", **settings)

    @classmethod
    def for_documents(cls, **settings: Any) -> Trainer:
        """A trainer of word vectors whose plain mean is a good vector for a document.

        Args:
            settings: Those of `Trainer`, which take the place of the chosen ones.
        """
        return cls(recipe="documents", **settings)

    @documented
    def fit(
        self,
        source: CorpusLike | Cooccurrences | None,
        *,
        init: Model | Vectors | StrPath | None = None,
        checkpoint: StrPath | None = None,
        output: StrPath | None = None,
        progress: ProgressCallback | None = None,
        on_epoch: Callable[[Epoch], object] | None = None,
        client: Client | None = None,
    ) -> Model:
        """Train a model.

        Args:
            source: A `Corpus`, a path or token lists; counts or their folder; or a checkpoint.
            init: Vectors to fine-tune: a model, `Vectors`, or the path of either.
            checkpoint: A folder that keeps the run. The same call resumes from it.
            output: A folder to save the model in. One that cannot hold it is refused early.
            on_epoch: A function that is given an `Epoch`, which can show the model or stop the run.
        """
        plan = Plan.of(vars(self), None if init is None else Start(init))
        memory = plan.memory(self._resources(), on_epoch is not None, output)
        opened, checkpoint, inputs = _open_source(source, checkpoint)
        if output is not None:
            _check_output(output, checkpoint, inputs())

        with nullcontext() if checkpoint is None else open_checkpoint(checkpoint, inputs()) as kept:
            if isinstance(opened, Corpus):
                job = plan.count_job(opened)
                plan.check_passages(client is None, "a cluster keeps only counts")
                read_and_count = partial(job.run, memory, progress, client)
                counts = read_and_count() if kept is None else kept.count(job, plan, read_and_count)
            else:
                plan.check_passages(False, "counts and checkpoints hold none")
                counts = self._ready_counts(opened, plan, memory, kept)
            if kept is not None:
                plan = plan.having(**kept.schedule())
            with start_training(counts, plan, memory, counts is not source) as training:
                run_epochs(training, kept, progress, on_epoch)
                model = finished_model(training, progress, last=True)
        del counts, opened, training
        if output is not None:
            model.save(output)
        return model

    @documented
    def fit_groups(
        self,
        corpus: Corpus | Mapping[Any, CorpusLike],
        *,
        groups: Iterable[str | int] | None = None,
        largest: int | None = None,
        progress: ProgressCallback | None = None,
        client: Client | None = None,
    ) -> Groups:
        """Train vectors for each group of a corpus, all in one space.

        Args:
            corpus: A table's `Corpus` with a `group`, or a mapping from names to corpora.
            groups: Fit only these, in this order.
            largest: Fit only so many, those with the most text.
        """
        plan, runner = self._study_plan(), Runner(self._resources(), progress, client)
        most = 0 if largest is None else whole_number("largest", largest)
        return fit_groups(Texts(corpus, groups), plan, runner, most)

    @documented
    def bootstrap(
        self,
        corpus: CorpusLike | Mapping[Any, CorpusLike],
        n: int = RESAMPLES,
        *,
        unit: str | None = None,
        groups: Iterable[str | int] | None = None,
        require: Iterable[str] = (),
        progress: ProgressCallback | None = None,
        client: Client | None = None,
    ) -> Resamples:
        """Train on a corpus and on resamples of it, to learn how sure a result is.

        Args:
            corpus: As for `fit`, or with groups as for `fit_groups`. Each is resampled by itself.
            n: How many resamples.
            groups: Fit only these, in this order.
            require: Words that you will ask about. An unknown one is refused before any fit.
        """
        plan, runner = self._study_plan(), Runner(self._resources(), progress, client)
        return bootstrap(Texts(corpus, groups), plan, runner, n, unit, require)

    def _study_plan(self) -> Plan:
        plan = Plan.of(vars(self))
        plan.check_passages(False, "a study compares words by their counts alone")
        return plan

    def _resources(self) -> Resources:
        return Resources.resolve(self.threads, self.memory, self.workdir)

    def _ready_counts(
        self, given: Cooccurrences | None, plan: Plan, memory: MemoryPlan, kept: Checkpoint | None
    ) -> Cooccurrences:
        """The `given` counts or else the checkpoint's, unless they are at odds with the plan."""
        if (counts := kept.resume(plan) if kept and not given else given) is None:
            raise SettingError("nothing to train on: give a corpus, counts or a checkpoint")
        plan.check(counts, self.subsample)
        memory.reserve(counts.words)
        if given and kept:
            kept.keep_counts(counts, plan)
        return counts

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name, as in scikit-learn.

        Args:
            deep: Has no effect.
        """
        own = inspect.signature(type(self)).parameters.values()
        names = [p.name for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if any(p.kind is p.VAR_KEYWORD for p in own):  # a subclass that passes ours on
            names += [field.name for field in fields(self)]
        return {name: getattr(self, name) for name in names}

    def set_params(self, **params: Any) -> Trainer:
        """Change this trainer, and return it.

        Args:
            params: New values, by name.
        """
        if unknown := params.keys() - self.get_params().keys():
            raise SettingError(f"Trainer has no setting {min(unknown)!r}")
        vars(self).update(params)
        return self

    def clone(self, **changes: Any) -> Trainer:
        """A copy of this trainer.

        Args:
            changes: Settings that the copy has otherwise.
        """
        return type(self)(**self.get_params()).set_params(**changes)

    def __repr__(self) -> str:
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v is not None)
        return f"{type(self).__name__}({', '.join(changed)})"


def _open_source(
    source: Any, checkpoint: StrPath | None
) -> tuple[Corpus | Cooccurrences | None, StrPath | None, Callable[[], Iterable[StrPath]]]:
    """What to train on, the checkpoint, and a way to list the paths that are read."""
    kind = stored_kind(source) if isinstance(source, str | os.PathLike) else None
    if kind == "checkpoint":
        if checkpoint is not None and Path(source).resolve() != Path(checkpoint).resolve():
            raise SettingError(f"{source} is a checkpoint, and resumes in its own folder")
        return None, source, list
    if kind == "counts":
        return Cooccurrences.load(source), checkpoint, lambda: [source]
    if source is None or isinstance(source, Cooccurrences):
        return source, checkpoint, list
    corpus = as_corpus(source)
    return corpus, checkpoint, corpus.source.paths


def _check_output(output: StrPath, checkpoint: StrPath | None, inputs: Iterable[StrPath]) -> None:
    check_output_folder(output, "model", inputs)
    if checkpoint is not None and (
        is_within(checkpoint, output) or is_within(output, Path(checkpoint, "counts"))
    ):
        raise OutputError(f"cannot write {output}: the checkpoint needs a folder apart")
