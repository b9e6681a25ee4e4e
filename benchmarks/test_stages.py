"""Each stage and kernel by itself."""

import subprocess
import sys

import pytest

import fastglove
from fastglove import Cooccurrences, Corpus, Trainer, Vectors
from fastglove._native.dispatch import runnable
from fastglove.settings import VECTOR_FORMATS

RULES = {"fast": {}, "stanford": {"optimizer": "stanford"}, "skipgram": {"objective": "skipgram"}}


@pytest.fixture(params=runnable())
def simd(request, monkeypatch):
    monkeypatch.setenv("FASTGLOVE_SIMD", request.param)


@pytest.mark.parametrize("tokenizer", ["whitespace", "words", str.split])
def test_reading(timed, corpus, tokenizer):
    assert len(timed(fastglove.count_words, Corpus(corpus, tokenizer=tokenizer)))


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
