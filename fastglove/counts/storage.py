"""Record stores in saved folders."""

from typing import Any

import numpy as np

from fastglove._native.records import first_invalid
from fastglove._runtime.errors import StoredFileError
from fastglove._runtime.spool import FileExtent
from fastglove._runtime.stored import FolderWriter, StoredFolder
from fastglove.counts.geometry import Geometry
from fastglove.counts.store import RECORD_BYTES, RecordStore, Segment


def write_store(store: RecordStore, folder: FolderWriter) -> dict[str, Any]:
    """Add the files to a folder being saved; returns the details for its manifest."""
    folder.array("tile_sizes", store.tile_sizes())
    records = (piece.records for _, piece in store.all_pieces())
    folder.pieces("records", np.uint64, (len(store),), records)
    return {"blocks": store.geometry.blocks, "one_triangle": store.symmetric}


def open_store(folder: StoredFolder) -> RecordStore:
    """The records stay on disk. They are checked once, since kernels trust what they get."""
    geometry = Geometry(folder.details["words"], folder.details["blocks"])
    sizes = np.array(folder.array("tile_sizes"), np.int64)
    file = folder.verified("records.npy")
    offset = folder.files["records.npy"]["bytes"] - int(sizes.sum()) * RECORD_BYTES
    if sizes.shape != (geometry.blocks,) * 2 or sizes.min() < 0 or offset <= 0:
        raise StoredFileError(f"{folder.path} is corrupt: its tiles do not match its records")
    stripes = []
    for row in sizes:
        starts = np.concatenate([[0], row.cumsum()])
        stripes.append(
            [Segment(0, starts, FileExtent(file, offset, int(starts[-1]), RECORD_BYTES))]
        )
        offset += int(starts[-1]) * RECORD_BYTES
    store = RecordStore(geometry, folder.details["one_triangle"], stripes)
    _check_records(store, file.name)
    return store


def _check_records(store: RecordStore, name: str) -> None:
    words, passed = store.geometry.word_at, 0
    for stripe, piece in store.all_pieces():
        bad = first_invalid(piece.records, piece.starts, words[piece.tiles], words[stripe])
        if bad >= 0:
            raise StoredFileError(f"{name} is corrupt: record {passed + bad + 1:,} is not valid")
        passed += len(piece.records)
