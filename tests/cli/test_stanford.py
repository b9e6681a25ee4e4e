import io
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import fastglove
from fastglove._runtime.resources import Resources
from fastglove.cli.main import run_command
from fastglove.stanford.shuffling import shuffle
from fastglove.store.stanford_files import RECORD
from tests.helpers import brute_force, run, topic_purity


def tool(name, flags="", **options):
    return run("stanford", name, *flags.split(), **options)


@pytest.fixture
def glove(counts, capsys):
    counts.to_stanford("vocab.txt", "cooccurrence.shuf.bin")

    def glove(flags, status=0):
        defaults = "-vector-size 4 -iter 2 -seed 1"  # the first use of a flag wins
        assert run_command(f"stanford glove {flags} {defaults}".split()) == status
        return capsys.readouterr().err

    return glove


def test_a_script_needs_only_its_builddir(corpus, documents):
    run("stanford", "link", "my build")
    Path("random.py").write_text("raise SystemExit('a user file was imported')")
    script = f"""set -e; B="my build"
        "$B/vocab_count" -min-count 5 -verbose 2 < {corpus} > vocab.txt
        "$B/cooccur" -memory 4.0 -vocab-file vocab.txt -window-size 15 < {corpus} > sorted.bin
        "$B/shuffle" -memory 4.0 -verbose 2 < sorted.bin > shuffled.bin
        "$B/glove" -threads 8 -input-file shuffled.bin -x-max 10 -iter 15 -vector-size 20 -binary 2
    """
    log = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stderr
    words, matrix = brute_force(documents, 15, 5)
    assert Path("vocab.txt").read_text().split()[::2] == words
    records, shuffled = (np.fromfile(name, RECORD) for name in ("sorted.bin", "shuffled.bin"))
    assert np.array_equal(np.c_[records["row"], records["column"]], np.argwhere(matrix) + 1)
    np.testing.assert_allclose(records["value"], matrix[matrix > 0], rtol=1e-6)
    assert np.array_equal(np.sort(shuffled), records)
    assert not np.array_equal(shuffled, records)
    costs = re.findall(
        r"^\d\d/\d\d/\d\d - \d\d:\d\d\.\d\d[AP]M, iter: 0\d\d, cost: (\d\.\d{6})$", log, re.M
    )
    assert len(costs) == 15
    assert topic_purity(fastglove.Vectors.load("vectors.txt")) > 0.9


def test_link_does_not_replace_the_real_tools():
    Path("glove").write_bytes(b"\x7fELF")
    run("stanford", "link", ".", status=1)
    assert Path("glove").read_bytes() == b"\x7fELF"


def test_tokens_are_bytes():
    text = b"a\rb ab\t\xff \xef\xbb\xbf <unk>\r\nx\fy\xc2\xa0 n\0ul \0 " + b"L" * 998 + "é".encode()
    found = tool("vocab_count", stdin=text).stdout
    words = [b"<unk>", b"L" * 998, b"n", b"x\fy\xc2\xa0", b"\xef\xbb\xbf", b"\xff"]
    assert found == b"ab 2\n" + b"".join(word + b" 1\n" for word in words)
    Path("vocab.txt").write_bytes(found.rstrip())
    assert len(tool("cooccur", "-window-size 1", stdin=text).stdout) == 11 * 16
    assert tool("vocab_count", "-min-count 3", stdin=text).stdout == b""


def test_unknown_words_take_no_distance_and_no_cell_is_doubled():
    Path("vocab.txt").write_text("a\nb\n")
    out = tool("cooccur", "-window-size 1 -symmetric 0 -max-product 9", stdin=b"b x y a\na").stdout
    assert np.frombuffer(out, RECORD).tolist() == [(2, 1, 1.0)]
    assert tool("cooccur", "-window-size 1", stdin=b"a\nb\n").stdout == b""


@pytest.mark.parametrize("memory", [400_000, 10**8])
def test_shuffling_is_uniform_in_any_budget(memory):
    records, out = np.zeros(600_000, RECORD), io.BytesIO()
    records["row"] = np.arange(len(records))
    shuffle(io.BytesIO(records.tobytes()), out, 1, Resources.resolve(2, memory))
    order = np.frombuffer(out.getvalue(), RECORD)["row"]
    assert np.array_equal(np.sort(order), records["row"])
    for first, second in ((order, records["row"]), (order[1:], order[:-1])):
        assert np.histogram2d(first, second, 6)[0].std() < 2 * (len(order) / 36) ** 0.5


@pytest.mark.parametrize("model", [0, 1, 2, 3])
def test_output_files(glove, counts, model):
    glove(f"-binary 2 -model {model} -write-header 1 -gradsq-file squares")
    word, context = np.fromfile("vectors.bin").reshape(2, len(counts.words), 5)
    w, c = word[:, :4], context[:, :4]
    expected = [np.c_[word, context], w, w + c, np.c_[w, c]][model]
    header, *lines = Path("vectors.txt").read_text().splitlines()
    assert header == f"{len(counts.words) + 1} {expected.shape[1]}"
    assert all(re.fullmatch(r"\S+( -?\d+\.\d{6})+", line) for line in lines)
    vectors = fastglove.Vectors.load("vectors.txt")
    assert vectors.words == [*counts.words, "<unk>"]
    np.testing.assert_allclose(vectors.matrix, [*expected, expected[-100:].mean(axis=0)], atol=2e-6)
    squares = np.hstack(np.fromfile("squares.bin").reshape(2, -1, 5))
    np.testing.assert_allclose(fastglove.Vectors.load("squares.txt").matrix, squares, rtol=1e-6)


def test_resuming_is_bit_identical(glove):
    glove("-iter 4 -binary 1 -save-gradsq 1 -checkpoint-every 2 -save-init-param 1")
    assert 0.1 < np.abs(np.fromfile("vectors.000.bin")).max() <= 0.5 / 4
    loads = "-seed 2 -load-init-param 1 -init-param-file vectors.002.bin"
    glove(f"{loads} -load-init-gradsq 1 -init-gradsq-file gradsq.002.bin -binary 1 -save-file b")
    assert Path("b.bin").read_bytes() == Path("vectors.bin").read_bytes()
    glove("-iter 0 -binary 1 -save-file start")
    assert Path("start.bin").read_bytes() == Path("vectors.000.bin").read_bytes()


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--iter 3", 2, "No such option"),
        ("-iter 1e3", 2, "1e3"),
        ("-threads 0", 1, "-threads"),
        ("-save-file absent/vectors", 1, "no folder"),
        ("-save-file vocab", 1, "replace the input"),
        ("-input-file empty", 1, "no records"),
        ("-eta 1e9", 1, "diverged"),
        ("-load-init-param 1 -init-param-file empty", 1, "0 bytes"),
    ],
)
def test_faults_fail_the_run(glove, flags, status, message):
    Path("empty").touch()
    assert message in glove(flags, status)
    assert not Path("vectors.txt").exists()


def test_cut_input_fails_the_run():
    assert b"record 2" in tool("shuffle", stdin=bytes(20), status=1).stderr


def test_cut_output_fails_the_run():
    import resource

    run("stanford", "link", "build")
    Path("records").write_bytes(bytes(1600))
    done = subprocess.run(
        ["sh", "-c", "build/shuffle < records > out"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)),
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(
        b"fastglove: error: cannot write standard output"
    )
