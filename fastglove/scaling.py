"""How the cost of training grows with the corpus.

GloVe's epoch follows the nonzero cells, which grow about as tokens ** 0.8. Skip-gram's follows the
pairs in its windows, which grow as the tokens do.
"""

import os
import tempfile
import time
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import linregress

from fastglove._io.outputs import writing_errors
from fastglove._native.dispatch import TEXT_END_ID
from fastglove._runtime.checks import whole_number
from fastglove._runtime.errors import InputError, import_extra
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove._runtime.threads import Workers
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.machines import ThisMachine
from fastglove.counts.stages import CountJob, count
from fastglove.memory import MemoryPlan
from fastglove.settings import MAX_WINDOW, PREFIXES, CountSettings, documented
from fastglove.text.corpus import CorpusLike, as_corpus
from fastglove.text.lexicon import Lexicon
from fastglove.trainer import Trainer
from fastglove.training.plan import Plan

FIT_FROM_TOKENS = 1_000_000
_MARKS_PER_BLOCK = 512
_EXPONENTS = {
    "vocabulary": "words",
    "nonzero": "nonzero_cells",
    "pair": "window_pairs",
    "count_time": "count_seconds",
    "epoch_time": "epoch_seconds",
    "skipgram_time": "skipgram_seconds",
}


@dataclass(frozen=True)
class Prefix:
    tokens: int
    words: int
    nonzero_cells: int
    window_pairs: int
    count_seconds: float
    epoch_seconds: float
    skipgram_seconds: float | None  # one epoch of gensim's


class Exponent(NamedTuple):
    value: float
    error: float  # the fit's standard error


@dataclass(frozen=True)
class Scaling:
    prefixes: list[Prefix]
    window: int | str
    min_count: int
    note: str | None

    @property
    def exponents(self) -> dict[str, Exponent]:
        """The slope of each measure against the tokens, on logarithmic axes."""
        tokens, fits = np.log([prefix.tokens for prefix in self.prefixes]), {}
        for name, field in _EXPONENTS.items():
            values = [getattr(prefix, field) for prefix in self.prefixes]
            if None not in values:
                fit = linregress(tokens, np.log(values))
                fits[name] = Exponent(float(fit.slope), float(np.nan_to_num(fit.stderr)))
        return fits

    def to_dict(self) -> dict[str, Any]:
        report = asdict(self)
        for name, (value, error) in self.exponents.items():
            report |= {f"{name}_exponent": value, f"{name}_exponent_error": error}
        return report


@documented
def measure_scaling(
    corpus: CorpusLike,
    *,
    window: int | str | None = None,
    min_count: int | None = None,
    dim: int | None = None,
    prefixes: int = PREFIXES,
    skipgram: bool = False,
    threads: int | None = None,
    memory: Memory = None,
    workdir: StrPath | None = None,
    progress: ProgressCallback | None = None,
) -> Scaling:
    """Count and train on growing prefixes of a corpus.

    Args:
        corpus: A `Corpus`, a path, or an iterable of token lists.
        prefixes: How many to measure.
        skipgram: Whether to time an epoch of gensim's skip-gram too.
    """
    plan = Plan.of({"window": window, "min_count": min_count, "dim": dim})
    job, resources = plan.count_job(as_corpus(corpus)), Resources.resolve(threads, memory, workdir)
    corpus, settings = job.corpus, job.settings
    whole_number("prefixes", prefixes, 3, 100)
    gensim: Any = import_extra("gensim.models", "gensim") if skipgram else None
    limits: dict[str, Any] = {"threads": resources.threads, "memory": memory, "workdir": workdir}
    options = {"window": settings.window, "min_count": settings.min_count, **limits}

    def measure(path: str, tokens: int) -> Prefix:
        pairs = _total(count(path, weighting="flat", **options))
        start = time.perf_counter()
        counts = count(path, **options)
        counting, ticks = time.perf_counter() - start, []
        Trainer(dim=dim, epochs=4, **limits).fit(
            counts, on_epoch=lambda _: ticks.append(time.perf_counter())
        )
        epoch = min(later - earlier for earlier, later in pairwise(ticks))
        peer = gensim and _skipgram_epoch(
            gensim, path, plan.settings.dim, settings, resources.threads
        )
        return Prefix(tokens, len(counts.words), counts.nnz, pairs, counting, epoch, peer)

    folder = resources.scratch_folder()
    with (
        writing_errors(folder),
        tempfile.TemporaryDirectory(dir=folder) as scratch,  # Windows opens a temporary file once
        open(os.path.join(scratch, "tokens.txt"), "wb") as file,
    ):
        marks = _write_tokens(job, MemoryPlan(resources), file, progress)
        total = int(marks[-1, 0])
        is_large = total >= 2 * FIT_FROM_TOKENS
        wanted = np.geomspace(FIT_FROM_TOKENS if is_large else total / 16 + 1, total + 1, prefixes)
        chosen = marks[np.unique(marks[:, 0].searchsorted(wanted).clip(0, len(marks) - 1))]
        meter, measured = Meter(progress, "measuring", int(chosen[:, 0].sum()), "tokens"), []
        for tokens, size in chosen[::-1].tolist():  # longest first, so that one file serves
            os.truncate(file.name, size)
            try:
                measured.append(measure(file.name, tokens))
            except InputError:
                break  # too short to have pairs, as is every shorter one
            meter.advance(tokens)
        meter.finish()
    if len(measured) < 3:
        raise InputError(f"{corpus} is too small, or unsegmented: three prefixes must have pairs")
    note = (
        f"The corpus has only {total:,} tokens, so the fit starts below {FIT_FROM_TOKENS:,}, "
        "where exponents are higher than on large corpora."
    )
    return Scaling(measured[::-1], settings.window, settings.min_count, None if is_large else note)


def _write_tokens(
    job: CountJob, memory: MemoryPlan, file: IO[bytes], progress: ProgressCallback | None
) -> NDArray[np.int64]:
    """Write the words that counting would see; returns (tokens, bytes) where they can be cut."""
    machine, marks = ThisMachine(memory, progress), [np.zeros((1, 2), np.int64)]
    vocabulary = job.read_and_choose(machine, memory)
    # After the words come the end of a document, and a token that is left out.
    texts = [*("_".join(word.split()).encode() + b" " for word in vocabulary), b"\n", b""]
    sizes = np.array([(text != b"\n", len(text)) for text in texts], np.int64)
    text = machine.word_ids(Lexicon(vocabulary.words, vocabulary.text))
    for ids in filter(len, text.take(Workers(1), whole=True)):
        ids[ids >= TEXT_END_ID] = len(vocabulary)
        file.write(b"".join(map(texts.__getitem__, ids.tolist())))
        reached = sizes[ids].cumsum(axis=0) + marks[-1][-1]
        marks.append(reached[:: -(len(ids) // _MARKS_PER_BLOCK + 1)][::-1].copy())
    file.flush()
    return np.concatenate(marks)


def _total(counts: Cooccurrences) -> int:
    """The sum of a symmetric matrix, from its one stored triangle."""
    triangle = sum(float(cells[2].sum(dtype=np.float64)) for cells in counts.store.cells())
    return round(2 * triangle - float(counts.store.diagonal().sum(dtype=np.float64)))


def _skipgram_epoch(
    gensim: Any, path: str, dim: int, settings: CountSettings, threads: int
) -> float:
    window = settings.window if isinstance(settings.window, int) else MAX_WINDOW
    model = gensim.Word2Vec(
        vector_size=dim, window=window, min_count=settings.min_count, sg=1, workers=threads
    )
    model.build_vocab(corpus_file=path)
    start = time.perf_counter()
    model.train(corpus_file=path, total_words=model.corpus_total_words, epochs=1)
    return time.perf_counter() - start
