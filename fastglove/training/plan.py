"""The plan of a fit: what was asked for, with the facts of the data deciding the rest.

Every choice about how to train is made here, from the numbers in `tuning.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastglove import tuning
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.resources import Resources, StrPath
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.stages import CountJob, CountRequest
from fastglove.memory import MemoryPlan, TrainingNeeds
from fastglove.settings import RECIPES, CountSettings, TrainSettings, pick
from fastglove.text.corpus import Corpus, inheriting
from fastglove.training.cell_weights import CellWeights, sampled_counts, sum_margins
from fastglove.training.finetuning import Start
from fastglove.training.objectives import GLOVE, OBJECTIVES, Objective
from fastglove.training.optimizers import OPTIMIZERS, Optimizer
from fastglove.training.parameters import Parameters

LEFT_TO_COUNTS = ("objective", "epochs", "learning_rate", "x_max", "alpha", "warmup", "tied")
_RULES = ("objective", "optimizer")
_MADE_FOR_THE_RULES = {*LEFT_TO_COUNTS, "subsample"} - {*_RULES}  # so others do not inherit them


class Phase(NamedTuple):
    objective: Objective
    epochs: int
    rate: float
    bias_rate: float
    threshold: float  # the weight below which a cell is visited only in some epochs


@dataclass(frozen=True)
class Plan:
    """Until it is `settled`, settings that are `LEFT_TO_COUNTS` may be None."""

    counting: CountRequest
    settings: TrainSettings
    optimizer: Optimizer
    start: Start | None = None

    @classmethod
    def of(cls, asked: Mapping[str, Any], start: Start | None = None) -> Plan:
        """What is `asked` comes first, then its recipe, then `start`, then the defaults."""
        name = asked.get("recipe")
        recipe = {} if name is None else RECIPES[one_of("recipe", name, RECIPES)]
        counting, training = pick(CountSettings, asked), pick(TrainSettings, asked)
        if start is not None and training.setdefault("dim", start.dim) != start.dim:
            raise SettingError(f"init has {start.dim} dimensions, but dim is {training['dim']}")
        usual, own = start.settings() if start else ({}, {})
        usual |= pick(CountSettings, recipe)
        training = pick(TrainSettings, recipe) | training
        if any(training.get(name, own.get(name)) != own.get(name) for name in _RULES):
            own |= dict.fromkeys(_MADE_FOR_THE_RULES)
        settings = TrainSettings(**pick(TrainSettings, own) | training)
        if start is not None:  # an update stays in the space that it is given
            settings.matching = own.get("matching", 0.0)
        name = "glove" if settings.objective is None else settings.objective
        objective = OBJECTIVES[one_of("objective", name, OBJECTIVES)]
        optimizer = OPTIMIZERS[settings.optimizer]
        if objective.loss not in optimizer.losses:
            raise SettingError(f"optimizer {settings.optimizer} cannot train {settings.objective}")
        # Skip-gram scales exact counts; for GloVe, counting drops the tokens.
        subsample = None
        if objective is not GLOVE:
            counting.pop("subsample", None)
            subsample = tuning.SUBSAMPLE if settings.subsample is None else settings.subsample
        request = CountRequest(counting, asked.get("vocabulary"), usual)
        return cls(request, replace(settings, subsample=subsample), optimizer, start)

    @property
    def objective(self) -> Objective:
        return OBJECTIVES[self.settings.objective or "glove"]

    def having(self, **settings: Any) -> Plan:
        return replace(self, settings=replace(self.settings, **settings))

    def memory(
        self, resources: Resources, is_watched: bool = False, output: StrPath | None = None
    ) -> MemoryPlan:
        earlier = None if self.start is None else self.start.words
        each = Parameters.bytes_per_word(self.settings.dim, self.optimizer.per_coordinate)
        needs = TrainingNeeds(self.settings, each, is_watched, earlier, output)
        return MemoryPlan(resources, needs)

    def count_job(self, corpus: Corpus) -> CountJob:
        job = self.counting.for_corpus(inheriting(corpus, self.start.text if self.start else None))
        if self.start is not None:
            return replace(job, known=self.start.words)
        wants_order = self.settings.word_order and self.settings.subwords and not self.matches
        return replace(job, wants_order=wants_order, wants_passages=self.matches)

    @property
    def matches(self) -> bool:
        """An update does not: its new words are mapped into the space that `init` has."""
        return bool(self.settings.matching) and self.start is None

    def check_passages(self, has_them: bool, reason: str) -> None:
        if self.matches and not has_them:
            raise SettingError(
                f"training for documents needs the documents themselves, and {reason}: "
                "train on the text, on one machine, or use best"
            )

    def check(self, counts: Cooccurrences, subsample: float | None) -> None:
        """Refuse ready-made counts that are at odds with what was asked."""
        self.counting.check(counts)
        if subsample is not None and counts.settings and counts.settings.subsample:
            CountRequest({"subsample": subsample}).check(counts)
        ours, theirs = counts.vocabulary.text, self.start.text if self.start else None
        if ours and theirs and ours.lowercase != theirs.lowercase:
            raise SettingError(f"init was made with lowercase {theirs.lowercase}, the counts not")

    def settled(self, counts: Cooccurrences, workers: Workers) -> tuple[Plan, CellWeights]:
        """This plan with nothing left open, and the weights that it gives the cells."""
        if not counts.nnz:
            raise InputError("the counts have no nonzero cell to train on")
        settings, counted = replace(self.settings), counts.settings
        is_fresh = self.start is None and self.optimizer.is_adaptive
        if settings.tied and not (is_fresh and counts.store.symmetric):
            raise SettingError("tied needs symmetric counts, the fast optimizer and no init")
        if settings.warmup and not is_fresh:
            raise SettingError("warmup needs the fast optimizer and no init")
        margins = sum_margins(counts.store, workers)
        is_graph = _is_graph(counts, float(margins[0].sum()))
        if settings.objective is None:
            is_flat = is_fresh and (is_graph or _holds_baskets(counts)) and _is_flat(counts)
            settings.objective = "skipgram" if is_flat else "glove"
        is_glove = settings.objective == "glove"
        if is_glove or (counted is not None and counted.subsample):  # they are thinned already
            settings.subsample = 0.0
        elif settings.subsample is None:
            settings.subsample = tuning.SUBSAMPLE
        if settings.alpha is None and _is_blended(settings):
            settings.alpha = tuning.BLENDED_ALPHA
        weights = OBJECTIVES[settings.objective].weigh(counts, settings, workers, margins)
        settings.x_max, settings.alpha = weights.x_max, weights.alpha
        settings.word_order &= counts.word_order is not None or self.start is not None
        if settings.tied is None:  # a graph's eigenvalues are as often negative as positive
            settings.tied = is_fresh and counts.store.symmetric and not is_graph
        if settings.warmup is None:
            usual = tuning.START_WARMUP if self.matches else tuning.WARMUP * _more_passes(weights)
            settings.warmup = round(usual) * (is_fresh and not is_glove)
        settings.epochs = settings.epochs or self._epochs(settings, weights)
        settings.learning_rate = settings.learning_rate or self._rate(settings, weights)
        return replace(self, settings=settings), weights

    def phases(self, weights: CellWeights) -> tuple[Phase, Phase]:
        """Of a settled plan: the warm-up, which may have no epochs, and then the objective."""
        settings = self.settings
        warmup = replace(settings, objective="glove", epochs=settings.warmup or 1)
        bias_rate = min(1.0, max(tuning.SLOWEST_BIAS, weights.breadth / tuning.FULL_ROW))
        schedule = settings.epochs or 0, settings.learning_rate or 0
        first, main = (self._threshold(each, weights) for each in (GLOVE, self.objective))
        return (
            Phase(GLOVE, settings.warmup or 0, self._rate(warmup, weights), bias_rate, first),
            Phase(self.objective, *schedule, bias_rate * (self.objective is GLOVE), main),
        )

    def _threshold(self, objective: Objective, weights: CellWeights) -> float:
        factors = tuning.VISIT_WEIGHTS[objective.name]
        factor = np.interp(weights.cells / weights.words, tuning.VISIT_ROWS, factors)
        factor *= np.interp(weights.cells, tuning.SAMPLED_CELLS, (0, 1))
        return min(1.0, float(factor) * weights.mean_weight) * self.optimizer.is_adaptive

    def _epochs(self, settings: TrainSettings, weights: CellWeights) -> int:
        if self.matches:
            return tuning.START_EPOCHS
        more = _more_passes(weights)
        if not self.optimizer.is_adaptive:
            return round(tuning.STANFORD_EPOCHS * more)
        if settings.objective == "glove":
            more = min(more, max(1, weights.breadth / min(tuning.SPARSE_ROW, weights.words / 10)))
        return round(_usual_epochs(settings) * more)

    def _rate(self, settings: TrainSettings, weights: CellWeights) -> float:
        if not self.optimizer.is_adaptive:
            return tuning.STANFORD_RATE
        rate = tuning.RATES[settings.objective or "glove"]
        if settings.objective == "glove":
            rate *= min(1, _usual_epochs(settings) / (settings.epochs or 1)) ** tuning.RATE_POWER
        elif settings.tied and _is_blended(settings):
            rate = float(np.interp(weights.cells, tuning.BLENDED_CELLS, tuning.BLENDED_RATES))
        return round(rate, 3)


def _is_graph(counts: Cooccurrences, total: float) -> bool:
    """Whether they are a matrix from elsewhere, or edges: documents of about two tokens."""
    counted, tokens = counts.settings, counts.vocabulary.counts
    if counted is None or tokens is None:
        return True
    return not counted.subsample and total * (2 - counted.symmetric) <= 1.05 * int(tokens.sum())


def _holds_baskets(counts: Cooccurrences) -> bool:
    counted, text = counts.settings, counts.vocabulary.text
    return bool(counted and text and (counted.window, text.tokenizer) == ("document", "none"))


def _is_flat(counts: Cooccurrences) -> bool:
    """GloVe learns from how the counts differ; skip-gram also from which cells are there."""
    return bool(np.log(sampled_counts(counts.store)).std() < tuning.FLAT_SPREAD)


def _is_blended(settings: TrainSettings) -> bool:
    return settings.objective == "skipgram" and bool(settings.blend)


def _usual_epochs(settings: TrainSettings) -> int:
    if settings.tied and _is_blended(settings):
        return tuning.BLENDED_EPOCHS
    return (tuning.TIED_EPOCHS if settings.tied else tuning.EPOCHS)[settings.objective or "glove"]


def _more_passes(weights: CellWeights) -> float:
    shortfall = max(1, tuning.ENOUGH_CELLS / weights.cells)
    return float(min(tuning.MOST_PASSES, shortfall**tuning.PASSES_POWER))
