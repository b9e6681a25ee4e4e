import inspect
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import fastglove
from fastglove.cli.main import cli, run_command
from tests.helpers import (
    COMMAND,
    assert_same_bits,
    assert_same_counts,
    run,
    run_python,
    write_corpus,
)


@pytest.fixture
def call(capsys):
    def call(*arguments, status=0):
        found = run_command(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert found == status, err
        return err if status else out

    return call


def test_train_from_text_and_from_counts(call, corpus, counts, model):
    call("count", corpus, "-o", "counts")
    counts.to_stanford("vocab.txt", "records.bin")
    for source in ([corpus], ["counts"], ["records.bin", "--records", "--vocabulary", "vocab.txt"]):
        assert call("train", *source, "-o", "model", "--dim", 20, "--epochs", 8, "--tied") == ""
        assert_same_bits(fastglove.load("model"), model)
    assert "window 10, not 3" in call("train", "counts", "-o", "model", "--window", 3, status=1)
    assert "lowercase" in call("train", "counts", "-o", "model", "--lowercase", status=1)


def test_counting_in_pieces(call, documents, counts):
    for name, part in (("a", documents[:2000]), ("b", documents[2000:])):
        call("vocab", write_corpus(f"{name}.txt", part), "-o", f"{name}.words")
    call("merge", "a.words", "b.words", "-o", "words")
    for name in "ab":
        call("count", f"{name}.txt", "--vocabulary", "words", "--min-count", 5, "-o", name)
    call("merge", "a", "b", "-o", "both")
    merged = fastglove.Cooccurrences.load("both").to_scipy().toarray()
    np.testing.assert_allclose(merged, counts.to_scipy().toarray(), rtol=1e-6)


def test_text_options(call):
    Path("text.txt").write_text("The Café, the BAR.", "latin-1")
    Path("stop.txt").write_text("the\n.\n")
    options = "--tokenizer words --lowercase --encoding latin-1 --stop-words stop.txt --min-count 1"
    call("count", "text.txt", "-o", "counts", "--asymmetric", *options.split())
    expected = fastglove.count([["café", ",", "bar"]], min_count=1, symmetric=False)
    assert_same_counts(fastglove.Cooccurrences.load("counts"), expected)


def test_svd_counts_as_its_transform_asks(call, corpus):
    Path("stop.txt").write_text("common0")
    call("svd", corpus, "-o", "v", "--transform", "coals", "--dim", 5, "--stop-words", "stop.txt")
    counts = fastglove.count(corpus, window=4, weighting="linear")
    expected = fastglove.svd(counts, dim=5, transform="coals", stop_words=["common0"])
    assert np.array_equal(fastglove.Vectors.load("v").matrix, expected.matrix)


def test_queries_on_models_and_files(call, model, model_path):
    call("export", model_path, "-o", "v.bin.gz", "--format", "word2vec-binary")
    Path("pairs.txt").write_text("t0w0 t0w1 9\nt0w0 t1w1 1\nt0w0 absent 5\n")
    for path in (model_path, "v.bin.gz"):
        near = json.loads(call("neighbors", path, "t0w0", "-n", 3, "--json"))["t0w0"]
        assert [tuple(n.values()) for n in near] == model.vectors.most_similar("t0w0", topn=3)
        answer = model.vectors.analogy("t0w0", "t0w1", "t1w0")[0][0]
        assert call("analogy", path, "t0w0", "t0w1", "t1w0").split()[1] == answer
        (report,) = json.loads(call("evaluate", path, "pairs.txt", "--json"))
        assert (report["score"], report["coverage"]) == pytest.approx((1, 2 / 3))
        assert "66.7%" in call("evaluate", path, "pairs.txt")


def test_exporting_a_part(call, model, model_path):
    call("export", model_path, "-o", "c.txt", "--part", "context", "--limit", 5)
    assert np.array_equal(fastglove.Vectors.load("c.txt").matrix, model.context_vectors[:5])


def test_did_you_mean(call, model_path):
    assert "did you mean 'common1'" in call("neighbors", model_path, "Comon1", status=1)


def test_words_cannot_drive_the_terminal(call):
    fastglove.Vectors(["a", "\x1b[2J[bold]"], [[1], [2]]).save("v")
    assert call("neighbors", "v", "a").split() == ["1.000", r"\x1b[2J[bold]"]


def test_info(call, model_path, simd):
    assert json.loads(call("info", "--json"))["simd"] == simd
    assert json.loads(call("info", model_path, "--json"))["training"]["dim"] == 20
    assert "counting window" in call("info", model_path)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("train absent.txt -o model", 1),
        ("train -o model", 1),
        ("train . -o model --dim two", 2),
        ("train . -o model --dim 0", 1),
        ("train . -o model --memory 1kB", 1),
        ("train . -o model --encoding klingon", 1),
        ("train .", 2),
        ("neighbors . word", 1),
        ("merge absent -o out", 1),
        ("frobnicate", 2),
    ],
)
def test_bad_input_gets_one_line(call, arguments, status):
    error = call(*arguments.split(), status=status)
    assert error.startswith("fastglove: error: ")
    assert error.count("\n") == 1


@pytest.mark.parametrize(
    ("command", "function"),
    [("train", fastglove.Trainer), ("count", fastglove.count), ("svd", fastglove.svd)],
)
def test_options_have_the_names_and_defaults_of_python(command, function):
    options = {option.name: option for option in cli.commands[command].params}
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in ("corpus", "counts", "client", "progress", "options"):
            assert parameter.default is None or options[name].default == parameter.default
            assert name in options


def test_help_does_not_import_numpy():
    code = "import sys, fastglove.cli.main; print('numpy' in sys.modules)"
    assert run_python(code).stdout == "False\n"


def test_training_and_its_signatures_import_no_slow_library():
    code = """
import inspect, sys, fastglove
fastglove.Trainer(dim=4, min_count=1).fit([list("abcdef")] * 9)
inspect.signature(fastglove.Trainer.fit), inspect.signature(fastglove.count)
print({"distributed", "matplotlib", "pandas", "pyarrow", "scipy"} & set(sys.modules))
"""
    assert run_python(code).stdout == "set()\n"


def test_a_budget_counts_the_imports_that_are_still_to_come():
    code = """
import psutil, fastglove.cli.options
held = fastglove.cli.options.process_budget("1GB").held
fastglove.Trainer, fastglove.count
print(held >= psutil.Process().memory_info().rss)
"""
    assert run_python(code).stdout == "True\n"


def test_progress_is_plain_in_a_log(corpus):
    log = run("train", corpus, "-o", "model", "--epochs", "20").stderr
    assert sum(line.startswith(b"training") and b"loss" in line for line in log.splitlines()) == 2
    assert b"\x1b" not in log


def test_progress_is_drawn_on_a_terminal(corpus):
    arguments = ["train", str(corpus), "-o", "model", "--epochs", "20"]
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [*COMMAND, *arguments], stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        screen = b""
        while b"saved" not in screen and b"error" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert b"[" + b"#" * 20 + b"]" in screen
    assert b"loss" in screen


def test_demo(call):
    assert "columns" in call("demo", "-o", "model")
    assert "rows" in fastglove.load("model").vectors


def test_vocab_has_the_option_that_its_refusal_advises(call, corpus, counts):
    call("vocab", corpus, "-o", "words", "--min-count", 5)
    assert fastglove.Vocabulary.load("words").words == counts.words


@pytest.mark.parametrize("arguments", [[], ["--help"], ["train", "--help"], ["info"]])
def test_a_reader_that_has_left_ends_the_run_quietly(arguments):
    ours, theirs = os.pipe()
    os.close(ours)
    done = subprocess.run([*COMMAND, *arguments], stdout=theirs, stderr=subprocess.PIPE)
    os.close(theirs)
    assert (done.returncode, done.stderr) == (141, b"")
