"""Checkpoints: a folder with the counts, and the whole training state after the last epoch."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from zlib_ng.zlib_ng import crc32

from fastglove._io.folders import (
    RUN_LOCK,
    StoredFolder,
    check_output_folder,
    claimed,
    reclaim,
    stored_kind,
    write_folder,
)
from fastglove._io.outputs import writing_errors
from fastglove._native.sweeps import Loss
from fastglove._runtime.errors import SettingError, StoredFileError
from fastglove._runtime.resources import StrPath
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.stages import CountJob
from fastglove.settings import TOKENIZERS, differences
from fastglove.text.sources import Fingerprint
from fastglove.text.vocabulary import words_checksum
from fastglove.training.plan import LEFT_TO_COUNTS, Plan
from fastglove.training.run import Training

# What runs had before these settings existed.
_FORMAT_1 = {"punctuation": True, "documents": "line", "phrases": [], "finds_phrases": False}
_MOST_PARTS = 64


@contextmanager
def open_checkpoint(path: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[Checkpoint]:
    """The checkpoint at `path`, which no other run can use until the block ends."""
    check_output_folder(path, "checkpoint", inputs)
    with ExitStack() as stack:
        with writing_errors(path):
            if not stack.enter_context(claimed(Path(path), RUN_LOCK, wait=False)):
                raise SettingError(f"the checkpoint {path} is in use by another run")
        yield Checkpoint(path)


def _condensed(parts: Fingerprint | None) -> list[list[Any]] | None:
    """The first parts by name, and any others as one, so that many files take no memory."""
    if parts is None:
        return None
    rest, number, checksum = iter(parts), 0, 0
    first = list(islice(rest, _MOST_PARTS))
    for name, sums in rest:
        if name == "the later files":
            return [*first, [name, sums]]
        number, checksum = number + 1, crc32(repr(sums).encode(), checksum)
    return [*first, ["the later files", [number, checksum]]] if number else first


class Checkpoint:
    """The manifest records what the run was made from; `counts` is a saved folder inside it."""

    def __init__(self, path: StrPath) -> None:
        self.path, self._counts_path = Path(path), Path(path, "counts")
        self._details = StoredFolder(path).details if stored_kind(path) else {}
        self.has_counts = stored_kind(self._counts_path) is not None

    @property
    def _has_state(self) -> bool:
        return bool(self._details.get("history") or self._details.get("warmed"))

    def resume(self, plan: Plan) -> Cooccurrences:
        """The counts, for a run that is given no source."""
        if not self.has_counts:
            raise StoredFileError(f"{self.path} holds no counts to resume from: give the corpus")
        self._require_same_settings(_identity(plan))
        return Cooccurrences.load(self._counts_path)

    def keep_counts(self, counts: Cooccurrences, plan: Plan) -> None:
        self._begin([["the counts", _checksum(counts)]], _identity(plan))
        if not self.has_counts:
            counts.save(self._counts_path)

    def count(self, job: CountJob, plan: Plan, run: Callable[[], Cooccurrences]) -> Cooccurrences:
        """The counts of `job`: those that are here, or else those that `run` makes."""
        corpus = job.corpus
        reading = {"encoding": corpus.encoding, **asdict(corpus.settings), **asdict(job.settings)}
        reading["finds_phrases"] = corpus.finds_phrases
        reading["errors"] = getattr(corpus.source, "errors", "strict")
        reading["vocabulary"] = job.supplied and [words_checksum(job.supplied.words)]
        self._begin(corpus.source.fingerprint(), reading | _identity(plan))
        if not self.has_counts:
            counts = run()
            counts.save(self._counts_path)
            return counts
        stored = Cooccurrences.load(self._counts_path)
        # Passages are not saved, and the name of a function says too little.
        if job.wants_passages or corpus.settings.tokenizer not in (*TOKENIZERS, "none"):
            counts = run()
            stored.passages = counts.passages
            is_comparable = counts.settings == stored.settings  # format 1 thinned skip-gram's
            if counts.words != stored.words or (
                is_comparable and _checksum(counts) != _checksum(stored)
            ):
                self._refuse(["a tokenizer that gave other tokens"])
        return stored

    def _begin(self, source: Fingerprint | None, settings: Mapping[str, Any]) -> None:
        """Begin a run, unless the checkpoint holds work, which must then be this run's."""
        if self.has_counts or self._has_state:
            self._require_same_source(source)
            self._require_same_settings(settings)
            return
        self._details = {"source": _condensed(source), "settings": dict(settings), "history": []}
        with write_folder(self.path, "checkpoint", self._details):
            pass

    def _require_same_settings(self, settings: Mapping[str, Any]) -> None:
        """A setting that is left to the data matches the value that the run had."""
        stored = _FORMAT_1 | self._details["settings"] | self.schedule()
        asked = {k: v for k, v in settings.items() if v is not None or k not in LEFT_TO_COUNTS}
        if self._details["settings"]["objective"] == "skipgram":  # asked for, so it must be again
            asked["objective"] = settings["objective"] or "glove"
        self._refuse(differences(stored, asked))

    def _require_same_source(self, parts: Fingerprint | None) -> None:
        stored, source = _condensed(self._details["source"]), _condensed(parts)
        if source is None or stored is None:
            raise SettingError(
                f"the checkpoint {self.path} is already in use, and a stream cannot be compared "
                "with it: to resume, give the checkpoint alone as the source"
            )
        if len(stored) != len(source):
            self._refuse([f"{len(stored)} input file(s), not {len(source)}"])
        for (old_name, old), (name, new) in zip(stored, source, strict=True):
            if old != new[: len(old)]:  # a later release may add to a part's sums
                other = f"{old_name}, not {name}"
                self._refuse([f"{name} before it changed" if old_name == name else other])

    def _refuse(self, found: list[str]) -> None:
        if found:
            raise SettingError(
                f"the checkpoint {self.path} was made with {'; '.join(found)}: "
                "repeat its settings, or use another checkpoint"
            )

    def schedule(self) -> dict[str, Any]:
        """The schedule that the run began with, which a later release might choose otherwise."""
        known = self._details.get("settings", {}) | self._details.get("schedule", {})
        if self._has_state and "tied" not in known:  # format 1
            known |= {"tied": False, "warmup": 0}
        return {name: known[name] for name in LEFT_TO_COUNTS if known.get(name) is not None}

    def restore(self, training: Training) -> None:
        if self._has_state:
            reclaim(self.path)
            folder = StoredFolder(self.path, "checkpoint")
            for name, array in training.parameters.state().items():
                folder.read_into(name, array)
            training.history = list(folder.details["history"])
            training.warmed = folder.details.get("warmed", 0)

    def save(self, training: Training) -> None:
        schedule = {name: getattr(training.settings, name) for name in LEFT_TO_COUNTS}
        state = {"history": training.history, "warmed": training.warmed, "schedule": schedule}
        details = self._details | state
        with write_folder(self.path, "checkpoint", details) as folder:
            for name, array in training.parameters.state().items():
                folder.array(name, array)


def _identity(plan: Plan) -> dict[str, Any]:
    """The training settings that shape a run's state."""
    identity = asdict(plan.settings) | {"init": plan.start and [plan.start.checksum()]}
    unused = ["tolerance", "blend", "subwords", "word_order", "matching"]
    unused += ["hold"] * (plan.start is None)
    unused += ["negatives", "subsample"] * (plan.objective.loss != Loss.LOGISTIC)
    return {name: value for name, value in identity.items() if name not in unused}


def _checksum(counts: Cooccurrences) -> list[int]:
    checksum = crc32(counts.store.tile_sizes().tobytes(), words_checksum(counts.words))
    for _, tiles in counts.store.read_all():
        checksum = crc32(tiles.records.view("u1").data, checksum)
    return [counts.nnz, checksum]
