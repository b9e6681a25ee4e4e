"""GloVe word vectors, trained fast on a workstation CPU.

>>> model = fastglove.Trainer(dim=100, window=10).fit("corpus.txt")
>>> model.vectors.most_similar("king")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastglove._runtime.errors import (
    DivergenceError,
    FastGloveError,
    FastGloveWarning,
    InputError,
    MissingExtraError,
    OutputError,
    ResourceError,
    SettingError,
    StoredFileError,
    UnknownWordError,
)

if TYPE_CHECKING:
    from fastglove._runtime.progress import Progress
    from fastglove.counts.cooccurrences import Cooccurrences
    from fastglove.counts.merging import merge
    from fastglove.counts.stages import count, count_words
    from fastglove.model import Model
    from fastglove.spectral.explicit import ExplicitVectors
    from fastglove.spectral.factorization import svd
    from fastglove.spectral.transforms import transform
    from fastglove.studies.groups import Groups
    from fastglove.studies.resamples import Resamples
    from fastglove.text.corpus import Corpus
    from fastglove.text.vocabulary import Vocabulary
    from fastglove.trainer import Trainer
    from fastglove.training.epochs import Epoch
    from fastglove.training.loading import load
    from fastglove.vectors.evaluation import evaluate
    from fastglove.vectors.vectors import Vectors

__all__ = [
    "Cooccurrences",
    "Corpus",
    "DivergenceError",
    "Epoch",
    "ExplicitVectors",
    "FastGloveError",
    "FastGloveWarning",
    "Groups",
    "InputError",
    "MissingExtraError",
    "Model",
    "OutputError",
    "Progress",
    "Resamples",
    "ResourceError",
    "SettingError",
    "StoredFileError",
    "Trainer",
    "UnknownWordError",
    "Vectors",
    "Vocabulary",
    "count",
    "count_words",
    "evaluate",
    "load",
    "merge",
    "svd",
    "transform",
]

# Imported on first use, so that `fastglove --help` does not wait for NumPy.
_HOMES = {
    "Cooccurrences": "counts.cooccurrences",
    "Corpus": "text.corpus",
    "Epoch": "training.epochs",
    "ExplicitVectors": "spectral.explicit",
    "Groups": "studies.groups",
    "Model": "model",
    "Progress": "_runtime.progress",
    "Resamples": "studies.resamples",
    "Trainer": "trainer",
    "Vectors": "vectors.vectors",
    "Vocabulary": "text.vocabulary",
    "count": "counts.stages",
    "count_words": "counts.stages",
    "evaluate": "vectors.evaluation",
    "load": "training.loading",
    "merge": "counts.merging",
    "svd": "spectral.factorization",
    "transform": "spectral.transforms",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
