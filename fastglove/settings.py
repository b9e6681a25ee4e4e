"""Every setting that shapes a result, with its one default and its limits.

Python, the command line and saved files all take them from here.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass, fields
from typing import Any

from fastglove._runtime.checks import (
    one_of,
    positive_number,
    real_number,
    true_or_false,
    whole_number,
)

MAX_WINDOW = 1024
MAX_DIM = 4096
MAX_EPOCHS = 100_000
MAX_WORDS = 2**25
MAX_TOKEN_BYTES = 1000

TOKENIZERS = ("whitespace", "words", "chinese")
WEIGHTINGS = ("harmonic", "linear", "flat")
OPTIMIZERS = ("fast", "stanford")
OBJECTIVES = ("glove", "skipgram")
TRANSFORMS = ("ppmi", "coals", "log", "count")
VECTOR_FORMATS = ("native", "glove", "word2vec", "word2vec-binary", "npy", "projector")
MODEL_PARTS = ("sum", "word", "context", "both")
ANALOGY_METHODS = ("add", "mul")
ANALOGY_CANDIDATES = 30_000


class Default(int):
    """A number that nobody asked for. It gives way to ready-made counts or vectors."""


def is_given(value: object) -> bool:
    return not isinstance(value, Default)


DIM = Default(100)
WINDOW = Default(10)
MIN_COUNT = Default(5)
X_MAX = 10
ALPHA = 0.75
NEGATIVES = 5
HOLD = 0.5
SEED = 0

SKIPGRAM_SUBSAMPLE = 1e-4
# What a transform counts with, unless told otherwise.
TRANSFORM_COUNTING: dict[str, dict[str, Any]] = {"coals": {"window": 4, "weighting": "linear"}}
SMOOTHING = 0.75
SHIFT = 1
PREFIXES = 6


class _Checked:
    def _keep(self, **values: object) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)


@dataclass(frozen=True)
class TextSettings(_Checked):
    """How text became words."""

    tokenizer: str = "whitespace"
    lowercase: bool = False
    stop_words: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._keep(
            lowercase=true_or_false("lowercase", self.lowercase),
            stop_words=tuple(sorted(set(self.stop_words))),
        )


@dataclass(frozen=True)
class CountSettings(_Checked):
    """How words became counts."""

    window: int = WINDOW
    min_count: int = MIN_COUNT
    max_vocab: int | None = None
    symmetric: bool = True
    weighting: str = "harmonic"
    subsample: float = 0.0
    seed: int = SEED

    def __post_init__(self) -> None:
        subsample, seed = real_number("subsample", self.subsample, 0, 1), _check_seed(self.seed)
        self._keep(
            window=whole_number("window", self.window, 1, MAX_WINDOW),
            min_count=whole_number("min_count", self.min_count),
            max_vocab=_optional_count("max_vocab", self.max_vocab, MAX_WORDS),
            symmetric=true_or_false("symmetric", self.symmetric),
            weighting=one_of("weighting", self.weighting, WEIGHTINGS),
            subsample=subsample,
            seed=seed if subsample else SEED,  # nothing else in counting is random
        )


@dataclass(frozen=True)
class TrainSettings(_Checked):
    """How counts became vectors. None stands for a value that the data decides."""

    dim: int = DIM
    x_max: float | None = None
    alpha: float = ALPHA
    epochs: int | None = None
    learning_rate: float | None = None
    optimizer: str = "fast"
    objective: str = "glove"
    negatives: float = NEGATIVES
    hold: float = HOLD
    seed: int = SEED
    subsample: float | None = None  # skip-gram's, which scales exact counts

    def __post_init__(self) -> None:
        rate = self.learning_rate
        self._keep(
            dim=whole_number("dim", self.dim, 1, MAX_DIM),
            x_max=None if self.x_max is None else positive_number("x_max", self.x_max),
            alpha=real_number("alpha", self.alpha, 0, 4),
            epochs=_optional_count("epochs", self.epochs, MAX_EPOCHS),
            learning_rate=None if rate is None else positive_number("learning_rate", rate),
            objective=one_of("objective", self.objective, OBJECTIVES),
            optimizer=one_of(
                f"optimizer for {self.objective}",
                self.optimizer,
                OPTIMIZERS if self.objective == "glove" else ("fast",),
            ),
            negatives=real_number("negatives", self.negatives, 0.1, 100),
            hold=real_number("hold", self.hold, 0, 1),
            seed=_check_seed(self.seed),
            subsample=self.subsample and real_number("subsample", self.subsample, 0, 1),
        )


def pick(
    kind: type[CountSettings | TrainSettings], values: Mapping[str, Any], optional: Container[str]
) -> dict[str, Any]:
    """Those of `values` that are settings of `kind`, and that somebody asked for. None leaves
    an `optional` setting open, and is an error for any other."""
    asked = {f.name: values[f.name] for f in fields(kind) if f.name in values}
    return {k: v for k, v in asked.items() if is_given(v) and not (v is None and k in optional)}


def stored_counting(stored: Mapping[str, Any] | None) -> CountSettings | None:
    """From a manifest. Format 1 also has `spared_count`, which only counting needed."""
    return None if stored is None else CountSettings(**pick(CountSettings, stored, ()))


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """A phrase such as "window 5, not 10" for each shared key whose values differ."""
    return [
        f"other {name}"
        if isinstance(value, list | tuple)
        else f"{name} {value!r}, not {second[name]!r}"
        for name, value in first.items()
        if name in second and _plain(value) != _plain(second[name])
    ]


def _plain(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


def _optional_count(name: str, value: object, most: int) -> int | None:
    return None if value is None else whole_number(name, value, 1, most)


def _check_seed(seed: object) -> int:
    return whole_number("seed", seed, 0, 2**63 - 1)
