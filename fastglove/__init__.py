"""GloVe word vectors, trained fast on a workstation CPU.

>>> model = fastglove.Trainer(dim=100, window=10).fit("corpus.txt")
>>> model.vectors.most_similar("king")
"""

# Imports are lazy so that `fastglove --help` does not wait for NumPy.
lazy from importlib import metadata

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
lazy from fastglove._runtime.progress import Progress
lazy from fastglove.counts.cooccurrences import Cooccurrences
lazy from fastglove.counts.merging import merge
lazy from fastglove.counts.stages import count, count_words
lazy from fastglove.model import Model
lazy from fastglove.spectral.explicit import ExplicitVectors
lazy from fastglove.spectral.factorization import svd
lazy from fastglove.spectral.transforms import transform
lazy from fastglove.studies.groups import Groups
lazy from fastglove.studies.resamples import Resamples
lazy from fastglove.text.corpus import Corpus
lazy from fastglove.text.vocabulary import Vocabulary
lazy from fastglove.trainer import Trainer
lazy from fastglove.training.epochs import Epoch
lazy from fastglove.training.loading import load
lazy from fastglove.vectors.evaluation import evaluate
lazy from fastglove.vectors.vectors import Vectors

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


def __getattr__(name: str) -> str:
    if name == "__version__":
        return metadata.version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
