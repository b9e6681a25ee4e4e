"""Nothing is lost, nothing is left behind, and budgets hold."""

import gc
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastglove
from fastglove import Cooccurrences, OutputError, ResourceError, StoredFileError
from fastglove._io import folders
from fastglove._runtime import cgroups, resources
from fastglove.store import combining
from fastglove.store.records import Tiles
from tests.helpers import COMMAND, assert_same_bits, assert_same_counts, dense, run, run_python

RELEASED = Path(__file__).parents[1] / "stored" / "version-1"


def file_size_limit(size):
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_model_round_trips(model, model_path):
    copy = fastglove.load(model_path)
    assert_same_bits(copy, model)
    assert (copy.settings, copy.counting) == (model.settings, model.counting)
    assert np.array_equal(
        copy.part("both").matrix, np.c_[model.word_vectors, model.context_vectors]
    )
    model.save("again")
    fastglove.load("again").save("again")
    assert_same_bits(fastglove.load("again"), model)
    if sys.platform == "win32":  # a mapped file cannot be removed there, so the next save does it
        gc.collect()
        model.save("again")
    assert len(os.listdir("again")) == 2


def test_folders_of_format_version_1_open():
    expected = [[0, 2, 1], [2, 0, 2], [1, 2, 0]]
    counts, model = Cooccurrences.load(RELEASED / "counts"), fastglove.load(RELEASED / "model")
    assert (counts.words, dense(counts).tolist()) == (["a", "b", "é"], expected)
    assert model.loss(counts) < 1e-3
    assert np.array_equal(fastglove.Vectors.load(RELEASED / "vectors").matrix, model.vectors.matrix)
    assert fastglove.Vocabulary.load(RELEASED / "vocabulary").counts.tolist() == [2, 2, 2]
    shutil.copytree(RELEASED / "checkpoint", "run")
    assert fastglove.Trainer(dim=2, epochs=60).fit("run").history[:2] == model.history[:2]
    wide = Cooccurrences.load(RELEASED / "counts-in-blocks")
    assert np.array_equal(dense(wide), np.diag(np.arange(1, 300), 1))


@pytest.mark.parametrize("damage", ["cut", "flip", "remove"])
def test_damage_to_any_stored_file_is_named(model, counts, damage):
    for saved, load in ((model, fastglove.load), (counts, Cooccurrences.load)):
        saved.save(folder := type(saved).__name__)
        for path in sorted(Path(folder).rglob("*.*")):
            data = path.read_bytes()
            path.unlink()
            if damage != "remove":
                middle = len(data) // 2
                rest = bytes([data[middle] ^ 1]) + data[middle + 1 :] if damage == "flip" else b""
                path.write_bytes(data[:middle] + rest)
            with pytest.raises(StoredFileError, match=path.name):
                load(folder)
            path.write_bytes(data)


def test_records_are_checked_even_under_a_valid_checksum():
    counts = Cooccurrences.from_scipy(np.eye(2), ["a", "b"])
    records = np.array([0x3F800000_00000000, 0x3F800000_00090009], np.uint64)
    counts.store.stripes[0] = [Tiles(0, np.array([0, 2]), records).borrowed()]
    counts.save("counts")
    with pytest.raises(StoredFileError, match="record 2"):
        Cooccurrences.load("counts")


def test_a_newer_format_and_another_kind_are_refused(model):
    model.save("model")
    with pytest.raises(StoredFileError, match="holds saved model, not counts"):
        Cooccurrences.load("model")
    manifest = Path("model/fastglove.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(StoredFileError, match=r"version 99.*upgrade"):
        fastglove.load("model")


def test_only_our_own_outputs_are_replaced(model, counts):
    Path("thesis").mkdir()
    Path("thesis/draft.txt").write_text("mine")
    counts.save("counts")
    for path in ("thesis", "thesis/draft.txt", "counts", "absent/model"):
        with pytest.raises(OutputError, match=path):
            model.save(path)
    assert [path.read_text() for path in Path("thesis").iterdir()] == ["mine"]


def test_the_draft_of_a_killed_export_is_reclaimed(model):
    Path(".v.txt.fastglove-0123456789ab").write_text("half")
    model.vectors.save("v.txt", "glove")
    assert os.listdir() == ["v.txt"]


def test_no_output_replaces_an_input_through_a_link(model):
    model.vectors.save("v.txt", "glove")
    os.symlink("v.txt", "link.txt")
    assert b"replace" in run("export", "v.txt", "-o", "link.txt", status=1).stderr


def test_no_output_replaces_an_input(corpus, model):
    model.save("model")
    model.vectors.save("v.txt", "glove")
    for command in (
        ("export", "v.txt", "-o", "./v.txt"),
        ("export", "model", "-o", "model/fastglove.json"),
        ("train", corpus, "--init", "model", "-o", "model"),
    ):
        assert b"replace" in run(*command, status=1).stderr


def test_an_unwritable_output_is_refused_before_any_work(corpus):
    lines = run("train", corpus, "-o", "absent/model", status=1).stderr.splitlines()
    assert len(lines) == 1
    assert b"no folder" in lines[0]


@pytest.mark.parametrize("memory", ["4GB", "1.5MB"])
def test_a_file_size_limit_leaves_the_earlier_output(model, corpus, memory):
    model.save("model")
    before = sorted(Path().rglob("*"))
    code = f"""if True:
        import resource, sys, fastglove
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        try:
            fastglove.Trainer(dim=9, memory="{memory}", workdir=".").fit(sys.argv[1]).save("model")
        except fastglove.FastGloveError as error:
            print(error)
    """
    assert "File too large" in run_python(code, corpus).stdout
    done = run("export", "model", "-o", "v.txt", status=1, **file_size_limit(20_000))
    assert b"cannot write v.txt" in done.stderr
    assert sorted(Path().rglob("*")) == before
    assert_same_bits(fastglove.load("model"), model)


def test_too_little_scratch_space_is_refused_before_counting(corpus, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 1000))
    with pytest.raises(ResourceError, match=r"scratch space.*1 kB free.*workdir"):
        fastglove.count(corpus, memory="1.5MB")


def test_small_jobs_touch_no_disk(corpus, monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", None)
    assert fastglove.Trainer(dim=4, epochs=1, memory="100MB").fit(corpus).history


def test_thousands_of_spills_with_64_open_files(corpus, counts):
    code = """if True:
        import resource, sys, fastglove
        from fastglove.memory import MemoryPlan
        pairs = MemoryPlan.pairs
        MemoryPlan.pairs = lambda *arguments: pairs(*arguments)._replace(chunk_tokens=40)
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        fastglove.count(sys.argv[1], threads=1).save("counts")
    """
    assert counts.vocabulary.counts.sum() / 40 > 2000
    run_python(code, corpus)
    assert_same_counts(Cooccurrences.load("counts"), counts)


def test_crowded_tiles_are_added_in_steps(corpus, counts, monkeypatch):
    monkeypatch.setattr(combining, "_FOLD_RECORDS", 100)
    assert_same_counts(fastglove.count(corpus, memory="1.5MB"), counts)


@pytest.mark.skipif(sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="reads /proc")
def test_the_budget_bounds_the_whole_process():
    ids = np.random.default_rng(0).zipf(1.15, 3_000_000) % 9000
    Path("text.txt").write_text(" ".join(map(str, ids.tolist())))
    code = """if True:
        import atexit, sys
        from fastglove.cli.main import main
        status = open("/proc/self/status")
        atexit.register(lambda: print(status.read().split("VmHWM:")[1].split()[0]))
        main(["train", "text.txt", "--dim", "20", "--epochs", "1", *sys.argv[1:]])
    """
    free = int(run_python(code, "-o", "free").stdout) * 1024
    bound = int(run_python(code, "-o", "bound", "--memory", "85MB").stdout) * 1024
    assert bound <= 85e6 < free
    assert_same_bits(fastglove.load("bound"), fastglove.load("free"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_and_leaves_nothing(corpus, number):
    command = [*COMMAND, "train", corpus, "-o", "model", "--epochs", "99999", "--workdir", "."]
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, **restore) as process:
        next(line for line in process.stderr if b"training" in line)
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 128 + number
    assert not os.listdir()


def test_two_runs_in_one_folder_do_not_meet(corpus, model):
    code = f"""import sys, fastglove
fastglove.Trainer(dim=20, epochs=8, memory="2MB", workdir=".").fit({str(corpus)!r}).save("model")"""
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert_same_bits(fastglove.load("model"), model)
    assert os.listdir() == ["model"]


def test_sizes():
    sizes = {
        "2GB": 2 * 10**9,
        "512 mb": 512 * 10**6,
        "1.5GiB": 3 << 29,
        "4g": 4 * 10**9,
        1e6: 10**6,
    }
    assert {text: resources.parse_size(text) for text in sizes} == sizes


def test_container_limits_are_seen(tmp_path, monkeypatch):
    files = {
        "cgroup": "0::/pod/box\n",
        "pod/memory.max": "1000\n",
        "pod/memory.stat": "anon 300\nfile 500\nshmem 50\n",
        "pod/cpu.max": "50000 100000\n",
        "pod/box/cpu.max": "max 100000\n",
        "pod/box/memory.high": "500\n",
        "pod/box/memory.max": "max\n",
        "pod/box/memory.stat": "anon 100\n",
    }
    Path("pod/box").mkdir(parents=True)
    for name, text in files.items():
        Path(name).write_text(text)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    assert list(cgroups.memory_headroom()) == [400, 650]
    assert (resources.free_memory(), resources.resolve_threads(None)) == (400, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="sets the CPU affinity")
def test_the_cpu_affinity_is_seen():
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    assert json.loads(run("info", "--json", **one_core).stdout)["threads"] == 1


@pytest.mark.parametrize("output", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_is_appended_to(model_path, output):
    Path("all.txt").write_text("earlier\n")
    with open("all.txt", "ab") as file:
        command = [*COMMAND, "export", model_path, "--limit", "1", "-o", output]
        subprocess.run(command, stdout=file, check=True)
    assert [line.split()[0] for line in Path("all.txt").read_text().splitlines()] == [
        "earlier",
        "common0",
    ]
    assert (
        b"needs a folder"
        in run("export", model_path, "--format", "native", "-o", output, status=1).stderr
    )
    assert os.listdir() == ["all.txt"]


def test_an_output_that_cannot_hold_the_model_is_refused_before_counting(corpus, monkeypatch):
    reports = []
    with pytest.raises(OutputError, match="folder apart"):
        fastglove.Trainer().fit(corpus, output="e", checkpoint="e/run", progress=reports.append)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 1000))
    with pytest.raises(OutputError, match="the disk has 1 kB free"):
        fastglove.Trainer().fit(corpus, output="model", progress=reports.append)
    assert {report.stage for report in reports} == {"reading"}


def test_a_load_during_a_save_gets_the_old_or_the_new(monkeypatch):
    old, new = (fastglove.Vectors([word], [[1.0]]) for word in ("old", "new"))
    for name, found in (("_read_manifest", "new"), ("crc32", "new"), ("read_npy_header", "old")):
        old.save("saved")

        def save_first(*arguments, name=name, real=getattr(folders, name)):  # noqa: B008
            monkeypatch.setattr(folders, name, real)
            result = real(*arguments)
            new.save("saved")
            return result

        monkeypatch.setattr(folders, name, save_first)
        assert fastglove.Vectors.load("saved").words == [found]
