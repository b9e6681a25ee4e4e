"""Checkpoints: a folder with the counts, and the whole training state after the last epoch."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fastglove._runtime.errors import SettingError, StoredFileError
from fastglove._runtime.machine import StrPath
from fastglove._runtime.stored import (
    StoredFolder,
    check_output_folder,
    reclaim,
    stored_kind,
    write_folder,
)
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.models.training import Training
from fastglove.settings import differences

Fingerprint = list[list[Any]]  # a name and a checksum for each part of the source


class Checkpoint:
    """The manifest records what the run was made from; `counts` is a saved folder inside it."""

    def __init__(self, path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
        check_output_folder(path, "checkpoint", inputs)
        self.path, self._counts_path = Path(path), Path(path, "counts")
        self._details = StoredFolder(path).details if stored_kind(path) else {}
        self.has_counts = stored_kind(self._counts_path) is not None
        self.holds_work = self.has_counts or bool(self._details.get("history"))

    def begin(self, source: Fingerprint | None, settings: Mapping[str, Any]) -> None:
        self._details = {"source": source, "settings": dict(settings), "history": []}
        with write_folder(self.path, "checkpoint", self._details):
            pass

    def require_same_settings(self, settings: Mapping[str, Any]) -> None:
        self._refuse(differences(self._details["settings"], settings))

    def require_same_source(self, source: Fingerprint | None) -> None:
        stored = self._details["source"]
        if source is None or stored is None:
            raise SettingError(
                f"the checkpoint {self.path} is already in use, and a stream cannot be compared "
                "with it: to resume, give the checkpoint alone as the source"
            )
        if len(stored) != len(source):
            self._refuse([f"{len(stored)} input file(s), not {len(source)}"])
        for (old_name, old), (name, new) in zip(stored, source, strict=True):
            if old != new:
                changed = old_name == name
                self._refuse(
                    [f"{name} before it changed" if changed else f"{old_name}, not {name}"]
                )

    def _refuse(self, found: list[str]) -> None:
        if found:
            raise SettingError(
                f"the checkpoint {self.path} was made with {'; '.join(found)}: "
                "repeat its settings, or use another checkpoint"
            )

    def load_counts(self) -> Cooccurrences:
        if not self.has_counts:
            raise StoredFileError(f"{self.path} holds no counts to resume from: give the corpus")
        return Cooccurrences.load(self._counts_path)

    def save_counts(self, counts: Cooccurrences) -> None:
        counts.save(self._counts_path)

    def chosen_defaults(self) -> dict[str, Any]:
        """The schedule that the run began with, which a later release might choose otherwise."""
        return dict(self._details.get("schedule", {}))

    def restore(self, training: Training) -> None:
        if self._details["history"]:
            reclaim(self.path)
            folder = StoredFolder(self.path, "checkpoint")
            for name, array in training.parameters.state().items():
                folder.read_into(name, array)
            training.history = list(folder.details["history"])

    def save(self, training: Training) -> None:
        schedule = {"epochs": training.epochs, "learning_rate": training.settings.learning_rate}
        details = self._details | {"history": training.history, "schedule": schedule}
        with write_folder(self.path, "checkpoint", details) as folder:
            for name, array in training.parameters.state().items():
                folder.array(name, array)
