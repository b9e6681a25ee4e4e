"""Each system, from a text file to saved vectors, as whole processes."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import fastglove
from fastglove.settings import TrainSettings
from fastglove.training.objectives import GLOVE

STANFORD_EPOCHS = 15
# Linux carries a parent's peak memory over into its child, so a small process starts each command.
_LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Job:
    corpus: Path
    folder: Path
    dim: int
    window: int
    threads: int
    peer_epochs: int | None  # run only this many of a peer's epochs, and extrapolate its time


@dataclass
class Outcome:
    stages: dict[str, float]
    peak_bytes: int = 0
    is_extrapolated: bool = False
    vectors: fastglove.Vectors | None = None
    model: fastglove.Model | None = None  # where GloVe's loss applies

    def run(
        self, stage: str, job: Job, *command: object, stdin: Path | None = None, stdout: str = "log"
    ) -> None:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, job.folder / "peak"]
        with ExitStack() as files:
            source = files.enter_context(open(stdin or os.devnull, "rb"))
            target = files.enter_context(open(job.folder / stdout, "wb"))
            start = time.perf_counter()
            done = subprocess.run(
                list(map(str, (*launcher, *command))),
                stdin=source,
                stdout=target,
                stderr=subprocess.PIPE,
                cwd=job.folder,
            )
        self.stages[stage] = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"{stage} failed: {done.stderr.decode(errors='replace')[-2000:]}")
        self.peak_bytes = max(self.peak_bytes, int((job.folder / "peak").read_text()))

    def extrapolate(self, training_seconds: float, ran: int, wanted: int) -> None:
        self.stages["epochs not run"] = training_seconds * (wanted / ran - 1)
        self.is_extrapolated = True


def run_fastglove(job: Job, command: str, *options: object) -> Outcome:
    outcome, output = Outcome({}), job.folder / command
    shared = ("-o", output, "--dim", job.dim, "--threads", job.threads)
    outcome.run(
        "all", job, sys.executable, "-m", "fastglove", command, job.corpus, *shared, *options
    )
    outcome.vectors = fastglove.Vectors.load(output)
    if command == "train" and "--window" in options:  # the loss is taken on counts of that window
        outcome.model = fastglove.load(output)
    return outcome


def run_stanford(job: Job, tools: Path) -> Outcome:
    outcome, epochs = Outcome({}), job.peer_epochs or STANFORD_EPOCHS
    counting = ("-memory", 4, "-vocab-file", "vocab.txt", "-window-size", job.window)
    training = ("-x-max", 10, "-iter", epochs, "-vector-size", job.dim, "-threads", job.threads)
    for tool, flags, stdin, stdout in (
        ("vocab_count", ("-min-count", 5), job.corpus, "vocab.txt"),
        ("cooccur", counting, job.corpus, "sorted.bin"),
        ("shuffle", ("-memory", 4), job.folder / "sorted.bin", "cooccurrence.shuf.bin"),
        ("glove", (*training, "-binary", 1), None, "log"),
    ):
        outcome.run(tool, job, tools / tool, *flags, "-verbose", 0, stdin=stdin, stdout=stdout)
    if epochs != STANFORD_EPOCHS:
        outcome.extrapolate(outcome.stages["glove"], epochs, STANFORD_EPOCHS)
        return outcome
    vocabulary = fastglove.Vocabulary.load(job.folder / "vocab.txt")
    w, c = (
        np.fromfile(job.folder / "vectors.bin").astype(np.float32).reshape(2, len(vocabulary), -1)
    )
    arrays = w[:, :-1], c[:, :-1], w[:, -1], c[:, -1]
    outcome.model = fastglove.Model(
        vocabulary, *arrays, [], TrainSettings(dim=job.dim), None, GLOVE
    )
    outcome.vectors = outcome.model.vectors
    return outcome


def run_python_peer(job: Job, name: str, window: int, wanted_epochs: int) -> Outcome:
    outcome, epochs = Outcome({}), min(job.peer_epochs or wanted_epochs, wanted_epochs)
    script, numbers = Path(__file__).with_name("peers.py"), (job.dim, window, epochs, job.threads)
    outcome.run("all", job, sys.executable, script, name, job.corpus, "peer.npz", *numbers)
    if epochs != wanted_epochs:
        outcome.extrapolate(float((job.folder / "log").read_text()), epochs, wanted_epochs)
        return outcome
    with np.load(job.folder / "peer.npz") as saved:
        outcome.vectors = fastglove.Vectors(str(saved["words"]).split("\n"), saved["vectors"])
    return outcome
