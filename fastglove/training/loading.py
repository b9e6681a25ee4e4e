"""Opening a saved model, with the objective that can measure its loss."""

from fastglove._io.folders import StoredFolder
from fastglove._runtime.resources import StrPath
from fastglove.model import ARRAYS, Model
from fastglove.settings import CountSettings, TrainSettings
from fastglove.text.vocabulary import read_vocabulary
from fastglove.training.objectives import OBJECTIVES
from fastglove.vectors.vectors import read_rows


def load(path: StrPath) -> Model:
    """Open a saved model. Its arrays are read-only memory maps.

    Args:
        path: The folder that `Model.save` wrote.
    """
    folder = StoredFolder(path, "model")
    details, vocabulary = folder.details, read_vocabulary(folder)
    settings = TrainSettings.stored(details["training"])
    model = Model(
        vocabulary,
        **{name: folder.array(name) for name in ARRAYS},
        history=details["history"],
        settings=settings,
        counting=details["counting"] and CountSettings.stored(details["counting"]),
        objective=OBJECTIVES.get(details["training"]["objective"]),
    )
    model.vectors = read_rows(folder, vocabulary)
    return model
