"""Native readers on damaged input. `make sanitize` runs more rounds, under AddressSanitizer."""

import os
import warnings
from pathlib import Path

import numpy as np
import pytest

from fastglove import Cooccurrences, InputError, Trainer, Vectors
from fastglove._io.spool import MemoryArray
from fastglove._native.characters import last_boundary
from fastglove._native.dispatch import TEXT_END_ID
from fastglove._native.tokens import TokenTable
from fastglove.settings import TextSettings
from fastglove.store.records import StoredTiles
from fastglove.store.stanford_files import RECORD
from fastglove.text.tokenizers import make_tokenizer

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
AWKWARD = np.frombuffer(b" \t\r\n\0'.-e019\x80\xbf\xc2\xe2\xf0\xf7\xfe\xff", np.uint8)


def mutants(data, rounds=ROUNDS):
    """Each in a buffer of its exact size, so that the sanitizer sees any read past the end."""
    random = np.random.default_rng(0)
    for _ in range(rounds):
        mutant = np.frombuffer(data, np.uint8).copy()
        places = random.integers(len(mutant), size=random.integers(4))
        noise = random.choice(AWKWARD, len(places)), random.integers(256, size=len(places))
        mutant[places] = noise[random.integers(2)]
        yield mutant[: random.integers(len(mutant)) if random.random() < 0.3 else None].copy()


@pytest.mark.parametrize("name", ["whitespace", "words", "none"])
def test_the_tokenizer(name):
    classes = make_tokenizer(TextSettings(tokenizer=name)).classes
    text = "It's 3.14, well-known\u3000café\u0301 語語 😀 averyveryverylongwordindeed\na b".encode()
    for block in mutants(text, 20 * ROUNDS):
        table, ids = TokenTable(2), np.empty(len(block), np.int32)
        found, line_ends, _ = table.scan(block, classes, 20, 1, ids)
        counts = table.counts()
        words = ids[:found][ids[:found] < TEXT_END_ID]
        assert len(words) == found - line_ends
        assert np.array_equal(np.bincount(words), counts)
        assert 0 <= last_boundary(block, classes) <= len(block)


def accepted(read, inputs):
    """What `read` makes of those inputs that it does not refuse; there must be some of each."""
    results, refused = [], 0
    for each in inputs:
        try:
            results.append(read(each))
        except InputError:
            refused += 1
    assert min(len(results), refused) > (len(results) + refused) / 10
    return results


def assert_trains(counts):
    if not counts.nnz:
        return
    assert np.isfinite(counts.to_scipy(threads=1).data).all()
    assert np.isfinite(Trainer(dim=3, epochs=1, threads=1).fit(counts).vectors.matrix).all()


def test_stanford_records():
    Path("vocab.txt").write_text("a 3\nb 2\nc 1\n")
    records = np.array([(1, 2, 1.5), (2, 1, 1.5), (3, 3, 40), (1, 3, 0.1)], RECORD)

    def read(mutant):
        mutant.tofile("records.bin")
        return Cooccurrences.from_stanford("vocab.txt", "records.bin", threads=1)

    for counts in accepted(read, mutants(records.tobytes())):
        assert_trains(counts)


def test_stored_records():
    counts = Cooccurrences.from_scipy(np.arange(9).reshape(3, 3), list("abc"))

    def read(mutant):
        records = mutant[: len(mutant) // 8 * 8].view(np.uint64)
        stripes = [[StoredTiles(0, np.array([0, len(records)]), MemoryArray(records))]]
        store = type(counts.store)(counts.store.geometry, False, stripes)
        Cooccurrences(counts.vocabulary, store).save("counts")
        return Cooccurrences.load("counts")

    for loaded in accepted(read, mutants(counts.store.stripes[0][0].extent.array.tobytes())):
        assert_trains(loaded)


@pytest.mark.parametrize("format", ["glove", "word2vec", "word2vec-binary"])
def test_vector_files(format):
    Vectors(["é", "5", "b"], [[1.5, -2e-20], [0, 3e20], [0.1, 7]]).save("vectors", format)

    def read(mutant):
        mutant.tofile("mutant")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Vectors.load("mutant")

    for vectors in accepted(read, mutants(Path("vectors").read_bytes(), 3 * ROUNDS)):
        assert np.isfinite(vectors.matrix).all()
