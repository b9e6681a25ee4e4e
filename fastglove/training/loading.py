"""Opening a saved model, with the objective that can measure its loss."""

from fastglove._runtime.resources import StrPath
from fastglove.model import Model
from fastglove.training.objectives import OBJECTIVES


def load(path: StrPath) -> Model:
    """Open a saved model. Its arrays are read-only memory maps.

    Args:
        path: The folder that `Model.save` wrote.
    """
    model = Model.read(path)
    model.objective = OBJECTIVES.get(model.settings.objective)
    return model
