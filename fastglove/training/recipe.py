"""What to train, and how the data settles what was left open."""

from dataclasses import dataclass, replace

from fastglove._runtime.errors import SettingError
from fastglove._runtime.resources import StrPath
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.memory import TrainingNeeds
from fastglove.settings import TrainSettings
from fastglove.training.blending import BLEND_COPIES
from fastglove.training.cell_weights import CellWeights
from fastglove.training.finetuning import Start
from fastglove.training.objectives import Objective, find_objective
from fastglove.training.optimizers import OPTIMIZERS, Optimizer
from fastglove.training.parameters import Parameters
from fastglove.training.tying import pays_to_tie
from fastglove.vectors.subwords import spelling_copies


@dataclass(frozen=True)
class Recipe:
    """Everything but the counts that shapes a model."""

    settings: TrainSettings
    objective: Objective
    optimizer: Optimizer
    start: Start | None = None

    @classmethod
    def of(cls, settings: TrainSettings, start: Start | None = None) -> "Recipe":
        objective, optimizer = find_objective(settings.objective), OPTIMIZERS[settings.optimizer]
        if objective.loss not in optimizer.losses:
            raise SettingError(f"optimizer {settings.optimizer} cannot train {objective.name}")
        subsample = objective.subsample
        if subsample is not None and settings.subsample is not None:
            subsample = settings.subsample
        settings = replace(settings, objective=objective.name, subsample=subsample or 0.0)
        return cls(settings, objective, optimizer, start)

    def settled(
        self, settings: TrainSettings, weights: CellWeights, counts: Cooccurrences
    ) -> TrainSettings:
        """`settings`, with those that were left to the data chosen."""
        is_fresh = self.start is None and self.optimizer.can_tie
        if settings.tied and not (is_fresh and counts.store.symmetric):
            raise SettingError("tied needs symmetric counts, the fast optimizer and no init")
        if settings.warmup and not is_fresh:
            raise SettingError("warmup needs the fast optimizer and no init")
        if settings.tied is None:
            settings = replace(settings, tied=is_fresh and pays_to_tie(counts, settings.dim))
        if settings.warmup is None:
            settings = replace(settings, warmup=self.objective.warmup(weights) * is_fresh)
        words = len(counts.words)
        epochs, rate = self.optimizer.schedule(self.objective, weights, words, settings)
        rate = settings.learning_rate or rate
        return replace(settings, epochs=epochs, learning_rate=rate, x_max=weights.x_max)

    def needs(self, is_watched: bool = False, output: StrPath | None = None) -> TrainingNeeds:
        dim, earlier = self.settings.dim, None if self.start is None else len(self.start.words)
        each = Parameters.bytes_per_word(dim, self.optimizer.per_coordinate)
        finishing = max(
            BLEND_COPIES * bool(self.settings.blend), spelling_copies(dim) * self.settings.subwords
        )
        copies = 3 * is_watched + finishing  # `epoch.model` is a copy
        return TrainingNeeds(dim, each, copies, earlier, output)
