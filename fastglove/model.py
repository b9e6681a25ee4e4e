"""Model: trained word and context vectors, with their biases and how they came about."""

from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from fastglove._io.folders import FolderWriter, write_folder
from fastglove._runtime.buffers import Floats, allocate, steps
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import SettingError
from fastglove._runtime.resources import StrPath, resolve_threads
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.settings import MODEL_PARTS, CountSettings, TrainSettings, documented
from fastglove.text.vocabulary import Vocabulary, write_vocabulary
from fastglove.vectors.induction import Inducer, Texts
from fastglove.vectors.precision import StoredMatrix
from fastglove.vectors.vectors import Vectors, write_rows

ARRAYS = ("word_vectors", "context_vectors", "word_biases", "context_biases")


class Measure(Protocol):
    def measure(self, model: Model, counts: Cooccurrences, threads: int) -> float: ...


@dataclass(eq=False, repr=False)
class Model:
    """What `Trainer.fit` and `fastglove.load` return. Most uses need only `vectors`.

    Args:
        vocabulary: The words, with their counts and text settings.
        word_vectors: A float32 row for each word.
        context_vectors: A row for each word as a context.
        word_biases: A number for each word.
        context_biases: A number for each word as a context.
        history: Each epoch's running loss: a cell's loss is taken just before its update.
        settings: How it was trained, with the values that the data decided.
        counting: How it was counted, or None for counts from elsewhere.
        objective: What measures its loss.
    """

    vocabulary: Vocabulary
    word_vectors: Floats
    context_vectors: Floats
    word_biases: Floats
    context_biases: Floats
    history: list[float]
    settings: TrainSettings
    counting: CountSettings | None
    objective: Measure | None = None

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    @cached_property
    def vectors(self) -> Vectors:
        """The ones to use: word plus context vectors, after any `blend` and `subwords`."""
        return self._named(summed(self, Workers(1)))

    def _named(self, matrix: Floats) -> Vectors:
        return Vectors(self.words, matrix, self.vocabulary.text, self.vocabulary.counts)

    def tokenize(self, text: str) -> list[str]:
        """The words of a text, split and spelled as the corpus was, whether known or not.

        Args:
            text: Any string.
        """
        return self.vectors.tokenize(text)

    def part(self, name: str) -> Vectors:
        """One kind of the model's vectors.

        Args:
            name: "sum" (which is `vectors`), "word", "context", or "both" side by side.
        """
        if one_of("part", name, MODEL_PARTS) == "sum":
            return self.vectors
        sides = {"word": self.word_vectors, "context": self.context_vectors}
        matrix = np.hstack(list(sides.values())) if name == "both" else sides[name]
        return self._named(matrix)

    def induce(self, word: str | None, texts: Texts) -> Floats:
        """A vector for `word` as `texts` use it, to compare with `vectors` (à la carte).

        Args:
            word: A word or a phrase, known to the model or not. With None, every word of the
                texts counts, as a definition needs.
            texts: Strings, to split as the corpus was, or lists of tokens.
        """
        return self._inducer.induce(word, texts)

    @cached_property
    def _inducer(self) -> Inducer:
        return Inducer(self.vectors, self.counting)

    @documented
    def loss(self, counts: Cooccurrences, *, threads: int | None = None) -> float:
        """The objective's mean over the nonzero cells. Skip-gram's negatives are drawn.

        Args:
            counts: Counts whose words are all the model's.
        """
        if self.objective is None:
            raise SettingError(f"we do not know the objective {self.settings.objective!r}")
        return self.objective.measure(self, counts, resolve_threads(threads))

    def __repr__(self) -> str:
        return (
            f"<Model ({self.settings.objective}) of {len(self.words):,} words, "
            f"{self.settings.dim} dimensions, {len(self.history)} epochs"
            f"{f', loss {self.history[-1]:.4f}' if self.history else ''}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        made_again = ["_inducer", *["vectors"] * (not self.settings.is_finished)]
        return {name: value for name, value in vars(self).items() if name not in made_again}

    def save(self, path: StrPath) -> None:
        """Save the model for `fastglove.load` and `Vectors.load`.

        Args:
            path: A folder that is new, is empty, or holds a model.
        """
        details: dict[str, Any] = {
            "dim": self.settings.dim,
            "training": asdict(self.settings),
            "counting": self.counting and asdict(self.counting),
            "history": self.history,
        }
        with write_folder(path, "model", details) as folder:
            details |= folder.together(
                partial(write_vocabulary, self.vocabulary, folder),
                partial(self._write_vectors, folder),
                *(partial(folder.array, name, getattr(self, name)) for name in ARRAYS),
            )[0]

    def _write_vectors(self, folder: FolderWriter) -> None:
        word, context = self.word_vectors, self.context_vectors
        if self.settings.is_finished:
            write_rows(folder, StoredMatrix(self.vectors.matrix), self.vectors.spelling)
        else:
            folder.computed("vectors", "float32", word.shape, lambda at: word[at] + context[at])


def summed(model: Model, workers: Workers) -> Floats:
    word, context = model.word_vectors, model.context_vectors
    total = allocate(word.shape, np.float32)
    workers.run(lambda at: np.add(word[at], context[at], out=total[at]), steps(*total.shape))
    return total
