"""Every setting that shapes a result, declared once with its default, its limits and its help.

`Trainer`, the functions, the command line and saved folders all take them from here.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Self

from fastglove._runtime.checks import (
    one_of,
    positive_number,
    real_number,
    true_or_false,
    whole_number,
)

MAX_WINDOW = 1024
MAX_DOCUMENT = 20_000  # words, under window="document"
MAX_DIM = 4096
MAX_EPOCHS = 100_000
MAX_WORDS = 2**25
MAX_TOKEN_BYTES = 1000

TOKENIZERS = ("whitespace", "words", "chinese")
DOCUMENTS = ("line", "paragraph", "file")
DECODING_ERRORS = ("strict", "replace", "ignore")
QUOTINGS = ("double", "backslash", "none")
PROSE = {"tokenizer": "words", "lowercase": True, "punctuation": False, "documents": "paragraph"}
# These give way to a saved folder's own, so that prose still suits one from before they existed.
LATER_PROSE: dict[str, Any] = {"markup": True, "typography": False}
WEIGHTINGS = ("harmonic", "linear", "flat")
OPTIMIZERS = ("fast", "stanford")
OBJECTIVES = ("glove", "skipgram")
TRANSFORMS = ("ppmi", "coals", "log", "count")
VECTOR_FORMATS = ("native", "glove", "word2vec", "word2vec-binary", "npy", "projector", "model2vec")
VECTOR_DTYPES = ("float32", "float16", "int8")
MODEL_PARTS = ("sum", "word", "context", "both")
ANALOGY_METHODS = ("add", "mul")
PROTOCOLS = ("known", "paper")
ANALOGY_CANDIDATES = 30_000
PREFIXES = 6

UNITS = ("author", "text", "run", "document")
LEVEL = 0.9
RESAMPLES = 100
REGROUPINGS = 200
REGROUPING_LIMITS = (20, 10_000)  # with fewer, a lone changed word could never be significant
FALSE_DISCOVERY_RATE = 0.05
MOST_REFITS = 10_000


# A recipe replaces defaults, and gives way to whatever was asked for or is already counted.
RECIPES: dict[str, dict[str, Any]] = {
    "best": {
        "objective": "skipgram",
        "window": 20,
        "blend": 1.0,
        "subwords": True,
        "word_order": True,
    },
    "documents": {
        "objective": "skipgram",
        "dim": 256,
        "window": 20,
        "min_count": 2,
        "max_vocab": 200_000,
        "blend": 1.0,
        "subwords": True,
        "matching": 1.0,
    },
}


def setting(
    default: Any, kind: Any, help: str, check: Callable[..., Any] | None = None, *limits: float
) -> Any:
    """A dataclass field. `kind` is its type on the command line, or a tuple of its choices."""
    if check is None:
        check = partial(one_of, choices=kind) if isinstance(kind, tuple) else true_or_false
    return field(default=default, metadata={"kind": kind, "help": help, "check": (check, limits)})


def _seed() -> Any:
    return setting(0, int, "Of all random choices.", whole_number, 0, 2**63 - 1)


def _subsample() -> Any:
    help = "Thin out words more frequent than this share of the text. Skip-gram's is 1e-4."
    return setting(None, float, help, real_number, 0, 1)


def _distinct(name: str, words: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(words)))


def _window(name: str, value: object) -> int | str:
    return "document" if str(value) == "document" else whole_number(name, value, 1, MAX_WINDOW)


def _window_from_text(text: str) -> int | str:
    return text if text == "document" else int(text)


def _unchecked(name: str, value: Any) -> Any:
    return value


@dataclass(kw_only=True, eq=False)
class Settings:
    """Checks its fields when it is made. A default of None is for the data to decide."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value, (check, limits) = getattr(self, each.name), each.metadata["check"]
            if not (value is None and each.default is None):
                setattr(self, each.name, check(each.name, value, *limits))

    @classmethod
    def stored(cls, values: Mapping[str, Any]) -> Self:
        """From a manifest, which may also hold settings that only an earlier release had."""
        return cls(**pick(cls, values))


@dataclass(kw_only=True)
class TextSettings(Settings):
    """How text became words."""

    tokenizer: str = setting("whitespace", TOKENIZERS, "How to split text into tokens.", _unchecked)
    lowercase: bool = setting(False, bool, "Fold case, in the text and in later queries.")
    punctuation: bool = setting(
        True, bool, "Keep punctuation and symbols, or strip them from tokens."
    )
    documents: str = setting(
        "line", DOCUMENTS, "Where windows stop. A blank line ends a paragraph."
    )
    markup: bool = setting(False, bool, "Leave out HTML and XML tags, and decode entities.")
    typography: bool = setting(
        True, bool, "Keep curly apostrophes and invisible joiners, or spell words plainly."
    )
    stop_words: tuple[str, ...] = setting((), str, "Words to leave out.", _distinct)
    phrases: tuple[str, ...] = setting(
        (), str, "True to find phrases and join them, or a list of them.", _distinct
    )


@dataclass(kw_only=True)
class CountSettings(Settings):
    """How words became counts."""

    window: int | str = setting(
        10,
        _window_from_text,
        'Words counted on each side. With "document", every pair in a document adds 1.',
        _window,
    )
    min_count: int = setting(5, int, "Leave out rarer words.", whole_number)
    max_vocab: int | None = setting(
        None, int, "Keep only this many of the most frequent words.", whole_number, 1, MAX_WORDS
    )
    symmetric: bool = setting(True, bool, "Count both sides; else cell [a, b] is a before b.")
    weighting: str = setting(
        "harmonic",
        WEIGHTINGS,
        "A pair at distance d adds 1/d (harmonic), (window + 1 - d)/window (linear) or 1 (flat).",
    )
    subsample: float | None = _subsample()
    seed: int = _seed()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.subsample:  # nothing else in counting is random
            self.subsample, self.seed = 0.0, 0
        if self.window == "document":
            self.weighting = "flat"


@dataclass(kw_only=True)
class TrainSettings(Settings):
    """How counts became vectors."""

    dim: int = setting(100, int, "Dimensions of a vector.", whole_number, 1, MAX_DIM)
    objective: str | None = setting(
        None,
        OBJECTIVES,
        "By default glove, or skipgram where the counts are too flat for it.",
        _unchecked,
    )
    optimizer: str = setting("fast", OPTIMIZERS, "The AdaGrad rule.")
    epochs: int | None = setting(
        None,
        int,
        "Passes over the counts; by default, more for smaller counts.",
        whole_number,
        1,
        MAX_EPOCHS,
    )
    learning_rate: float | None = setting(
        None, float, "By default, chosen to suit the objective and the epochs.", positive_number
    )
    x_max: float | None = setting(
        None,
        float,
        "The count from which a cell has full weight: 10, or more for skip-gram on large counts.",
        positive_number,
    )
    alpha: float | None = setting(
        None, float, "The power in a cell's weight: 0.75, or less for skip-gram.", real_number, 0, 4
    )
    negatives: float = setting(5, float, "Skip-gram's, for each pair.", real_number, 0.1, 100)
    warmup: int | None = setting(
        None, int, "Epochs of GloVe that start skip-gram off.", whole_number, 0, MAX_EPOCHS
    )
    tied: bool | None = setting(
        None,
        bool,
        "Learn word and context vectors as one, at half the cost; the default where it can.",
    )
    blend: float = setting(
        0.0, float, "Mix in this much of the vector that contexts predict.", real_number, 0, 10
    )
    subwords: bool = setting(
        False, bool, "Use spelling too, for better rare words and for unseen ones."
    )
    word_order: bool = setting(
        False, bool, "With subwords, also use which words come just before and after."
    )
    matching: float = setting(
        0.0,
        float,
        "Then train the vectors for being summed; 1 is the usual time.",
        real_number,
        0,
        100,
    )
    hold: float = setting(
        0.5, float, "How firmly the words of init stay: 0 free, 1 frozen.", real_number, 0, 1
    )
    tolerance: float | None = setting(
        None, float, "Stop when an epoch lowers the loss by less than this share.", real_number
    )
    subsample: float | None = _subsample()
    seed: int = _seed()

    @property
    def is_finished(self) -> bool:
        """Whether a model's vectors are more than the sum of its two sides."""
        return bool(self.blend or self.subwords or self.matching)


@dataclass(kw_only=True)
class SpectralSettings(Settings):
    """How counts are reweighted, and then factorised."""

    transform: str = setting("ppmi", TRANSFORMS, "How to reweigh the counts.")
    smoothing: float = setting(
        0.75, float, "PPMI's power of the context counts.", real_number, 0, 1
    )
    shift: float = setting(1, float, "PPMI subtracts its logarithm.", positive_number)
    cap: float | None = setting(None, float, "Lower larger counts to this.", positive_number)
    drop_top: int = setting(
        0, int, "Leave out the columns of this many frequent words.", whole_number, 0
    )
    columns: int | None = setting(
        None, int, "Keep this many columns; the default follows the transform.", whole_number
    )
    exponent: float | None = setting(
        None, float, "Of the singular values; the default follows the transform.", real_number, 0, 2
    )


FIELDS = {
    f.name: f
    for kind in (TextSettings, CountSettings, TrainSettings, SpectralSettings)
    for f in fields(kind)
}
HELP = {name: each.metadata["help"] for name, each in FIELDS.items()} | {
    "recipe": 'Other defaults: "best" for vectors of words, or "documents" for their means.',
    "vocabulary": "Use these words, in their order: a list, a file, or saved words or counts.",
    "encoding": "Of the text files that are read.",
    "errors": "What becomes of bytes that do not fit the encoding: strict, replace or ignore.",
    "prose": "For raw text: words without case, punctuation or markup, in paragraphs.",
    "threads": "By default, one for each core. They change no bit of the result.",
    "memory": "The budget, such as 2GB; by default, 3/4 of what is free.",
    "workdir": "The folder for scratch data; by default, the temporary one.",
    "client": "A Dask client whose workers do the work. They must all see workdir.",
    "unit": 'What is drawn whole: each "author", "text" (a file, string or row), "run" of text or '
    '"document". By default authors; else texts, if there are 20 and each group has 4; else runs.',
    "topn": "How many words to list.",
    "method": 'How terms combine: "add" (3CosAdd) or "mul" (3CosMul).',
    "restrict": "Search only this many of the first words.",
    "candidates": "Search only these words.",
    "exclude": "Words to leave out of the answer. Unknown ones are passed over.",
    "at_least": "Leave out words that score less.",
    "progress": "True for a bar, or a function that is given a `Progress` now and then.",
}


def documented[Documented: Callable[..., Any]](function: Documented) -> Documented:
    """Add the help of each shared setting that `function` takes to its docstring."""
    text = inspect.cleandoc(function.__doc__ or "")
    text += "" if "Args:" in text else "\n\nArgs:"
    # `inspect.signature` would evaluate the annotations, and so import what they name lazily.
    code = inspect.unwrap(vars(function).get("__init__", function)).__code__
    for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
        if name in HELP and f"\n    {name}:" not in text:
            line = f"    {name}: {HELP[name]}"
            text += "\n" + textwrap.fill(line, 90, subsequent_indent=" " * 8)
    function.__doc__ = text
    return function


def pick(kind: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that are settings of `kind` and that were asked for, by not being None."""
    return {f.name: values[f.name] for f in fields(kind) if values.get(f.name) is not None}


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
