"""Each stage and kernel by itself."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import compute, csv, parquet

import fastglove
from fastglove import Cooccurrences, Corpus, Trainer, Vectors
from fastglove._native.dispatch import runnable
from fastglove.settings import VECTOR_FORMATS

TABLES = ["csv", "jsonl", "parquet"]
RULES = {"fast": {}, "stanford": {"optimizer": "stanford"}, "skipgram": {"objective": "skipgram"}}


@pytest.fixture(params=runnable())
def simd(request, monkeypatch):
    monkeypatch.setenv("FASTGLOVE_SIMD", request.param)


@pytest.mark.parametrize("tokenizer", ["whitespace", "words", str.split])
def test_reading(timed, corpus, tokenizer):
    assert len(timed(fastglove.count_words, Corpus(corpus, tokenizer=tokenizer)))


@pytest.fixture(scope="module")
def forms(corpus, tmp_path_factory):
    """The corpus's tokens from each kind of source."""
    folder, lines = tmp_path_factory.mktemp("forms"), corpus.read_text("utf-8").splitlines()
    lines = [line for line in lines if line.strip()]
    table = pa.table({"number": range(len(lines)), "text": lines})
    csv.write_csv(table, folder / "t.csv")
    parquet.write_table(table, folder / "t.parquet")
    (folder / "t.jsonl").write_text("\n".join(map(json.dumps, table.to_pylist())))
    with zipfile.ZipFile(folder / "t.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(corpus, "corpus.txt")
    tokens = compute.utf8_split_whitespace(table["text"].combine_chunks())
    ids = tokens.values.dictionary_encode().indices.to_numpy()
    events = pa.table({"line": tokens.value_parent_indices(), "id": ids, "at": np.arange(len(ids))})
    return {
        "plain": Corpus(corpus),
        "prose": Corpus(corpus, prose=True, documents="line"),
        "zip": Corpus(folder / "t.zip"),
        **{kind: Corpus.from_table(folder / f"t.{kind}", text="text") for kind in TABLES},
        "frame": Corpus.from_table(table, text="text"),
        "strings": Corpus.from_texts(lines),
        "integers": Corpus.from_tokens(np.split(ids, tokens.offsets.to_numpy()[1:-1])),
        "events": Corpus.from_events(events, group="line", item="id", order="at"),
    }


@pytest.mark.parametrize(
    "form", ["plain", "prose", "zip", *TABLES, "frame", "strings", "integers", "events"]
)
def test_counting_by_source(timed, forms, form):
    assert timed(fastglove.count, forms[form]).nnz


@pytest.mark.parametrize("phrases", ["none", "found", "given"])
def test_phrases(timed, corpus, phrases):
    found = fastglove.count_words(Corpus(corpus, phrases=True), min_count=5).text.phrases
    text = Corpus(corpus, phrases={"none": False, "found": True, "given": found}[phrases])
    assert bool(timed(fastglove.count_words, text, min_count=5).text.phrases) == (phrases != "none")


@pytest.mark.parametrize("size", [5, 50, 500])
def test_baskets(timed, size):
    baskets = np.random.default_rng(0).zipf(1.2, (1_000_000 // size, size)) % 20_000
    assert timed(fastglove.count, baskets, window="document").nnz


@pytest.mark.parametrize("window", [2, 10, 20])
def test_counting(timed, corpus, window, simd):
    assert timed(fastglove.count, corpus, window=window).nnz


def test_counting_with_spills(timed, corpus, counts):
    memory = 1000 * len(counts.words)
    assert timed(fastglove.count, corpus, memory=memory).nnz == counts.nnz


@pytest.mark.parametrize("rule", RULES)
def test_an_epoch_by_kernel(timed, counts, rule, simd):
    assert timed(Trainer(epochs=1, **RULES[rule]).fit, counts).history


@pytest.mark.parametrize("x_max", [10, 100])
@pytest.mark.parametrize("dim", [25, 300, 600])
def test_an_epoch_by_size(timed, counts, dim, x_max):
    assert timed(Trainer(epochs=1, dim=dim, x_max=x_max).fit, counts).history


def test_to_scipy(timed, counts):
    assert timed(counts.to_scipy).nnz == counts.nnz


def test_from_scipy(timed, counts):
    assert timed(Cooccurrences.from_scipy, counts.to_scipy(), counts.words).nnz == counts.nnz


def test_merging(timed, counts):
    assert timed(fastglove.merge, [counts, counts]).nnz == counts.nnz


def test_svd(timed, counts):
    assert timed(fastglove.svd, counts).dim == 100


@pytest.mark.parametrize("format", VECTOR_FORMATS)
def test_writing_vectors(timed, vectors, format, tmp_path):
    timed(vectors.save, tmp_path / "vectors", format)
    assert (tmp_path / "vectors").exists()


@pytest.mark.parametrize("format", VECTOR_FORMATS[:4])
def test_reading_vectors(timed, vectors, format, tmp_path):
    vectors.save(tmp_path / "vectors", format)
    assert timed(Vectors.load, tmp_path / "vectors").words == vectors.words


@pytest.mark.parametrize("queries", [1, 1000])
def test_queries(timed, vectors, queries):
    assert all(timed(vectors.most_similar_batch, vectors.words[:queries]))


@pytest.mark.parametrize("command", ["--help", "neighbors"])
def test_start_up(timed, vectors, command, tmp_path):
    vectors.save(tmp_path / "vectors")
    arguments = [tmp_path / "vectors", "--", vectors.words[0]] if command == "neighbors" else []
    line = [sys.executable, "-m", "fastglove", command, *arguments]
    assert timed(subprocess.run, line, capture_output=True).returncode == 0
