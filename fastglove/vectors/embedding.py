"""Streaming the documents of a source to a file of their vectors."""

from functools import partial
from pathlib import Path

import numpy as np

from fastglove._io.archives import room_to_unpack
from fastglove._io.arrays import npy_bytes
from fastglove._io.inputs import BLOCK_BYTES, COMPRESSED_SUFFIXES
from fastglove._io.outputs import atomic_file, is_stream
from fastglove._runtime.errors import OutputError, warn
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.resources import Resources, StrPath
from fastglove._runtime.threads import Workers
from fastglove.memory import Share, embedding_batches
from fastglove.text.sources import Source
from fastglove.vectors.documents import batches
from fastglove.vectors.vectors import Vectors


def embed_source(
    vectors: Vectors,
    source: Source,
    documents: str,
    path: StrPath,
    resources: Resources,
    progress: ProgressCallback | None = None,
) -> int:
    """Write a .npy file of unit rows, and return their number."""
    if is_stream(path) or Path(path).suffix in COMPRESSED_SUFFIXES:
        raise OutputError(f"cannot write {path}: this needs a plain file, whose start comes last")
    vectors.mean_vectors([""])  # refuses vectors that cannot split text, even if there is none
    resources = resources.without(room_to_unpack(source.paths(), resources, Share.UNPACKING)[0])
    threads, size = embedding_batches(
        resources.without(resources.share(source.share())), vectors.dim
    )
    texts = source.within(resources).strings(documents, min(size, BLOCK_BYTES))
    meter, count = Meter(progress, "embedding", None, "rows"), 0
    has_any = False
    with atomic_file(path) as file, Workers(threads) as workers:
        file.writelines(npy_bytes(np.float32, (0, vectors.dim), ()))
        embed = partial(vectors.mean_vectors, unit=True, threads=1)
        for rows in workers.map(embed, batches(texts, size), 1):
            file.write(rows.data)
            count, has_any = count + len(rows), has_any or bool(rows.any())
            meter.advance(len(rows))
        file.seek(0)  # NumPy pads a header, so that the number of rows can grow in place
        file.writelines(npy_bytes(np.float32, (count, vectors.dim), ()))
    meter.finish()
    if not has_any:
        warn(f"{source} has no word with a vector")
    return count
