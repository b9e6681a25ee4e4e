import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import fastglove
from fastglove import DivergenceError, SettingError, Trainer
from fastglove.training.run import Training
from tests.helpers import COMMAND, assert_same_bits, run, write_corpus

TRAINER = Trainer(dim=10, epochs=4)


def stop_after_two(epoch):
    if epoch.number == 2:
        epoch.stop()


@pytest.mark.parametrize("kind", [{}, {"optimizer": "stanford"}, {"objective": "skipgram"}])
def test_resuming_gives_the_bits_of_an_unbroken_run(corpus, kind):
    trainer, stages = TRAINER.clone(**kind), set()
    assert len(trainer.fit(corpus, checkpoint="run", on_epoch=stop_after_two).history) == 2
    resumer = trainer.clone(threads=3, memory="3MB")
    resumed = resumer.fit(
        corpus, checkpoint="run", progress=lambda report: stages.add(report.stage)
    )
    assert stages == {"training"}
    assert_same_bits(resumed, trainer.fit(corpus))
    assert_same_bits(resumed, trainer.fit(corpus, checkpoint="run"))


def test_a_checkpoint_that_lost_its_counts_keeps_its_epochs(corpus):
    TRAINER.fit(corpus, checkpoint="run", on_epoch=stop_after_two)
    shutil.rmtree("run/counts")
    with pytest.raises(SettingError, match="dim"):
        TRAINER.clone(dim=3).fit(corpus, checkpoint="run")
    epochs = []
    resumed = TRAINER.fit(corpus, checkpoint="run", on_epoch=lambda e: epochs.append(e.number))
    assert epochs == [3, 4]
    assert_same_bits(resumed, TRAINER.fit(corpus))


def test_counts_and_lists_resume_too(documents, counts):
    for name, source in (("list", documents), ("counts", counts)):
        TRAINER.fit(source, checkpoint=name, on_epoch=stop_after_two)
        assert_same_bits(TRAINER.fit(source, checkpoint=name), TRAINER.fit(counts))
    with pytest.raises(SettingError, match="the documents before"):
        TRAINER.fit(documents[1:], checkpoint="list")


def test_a_stream_resumes_from_the_checkpoint_alone(documents):
    TRAINER.fit(iter(documents), checkpoint="run", on_epoch=stop_after_two)
    with pytest.raises(SettingError, match="checkpoint alone"):
        TRAINER.fit(iter(documents), checkpoint="run")
    assert_same_bits(TRAINER.fit("run"), TRAINER.fit(documents))
    assert_same_bits(TRAINER.fit(None, checkpoint="run"), TRAINER.fit(documents))


def test_a_checkpoint_of_something_else_says_what_differs(documents):
    path = write_corpus("text.txt", documents)
    TRAINER.fit(path, checkpoint="run", on_epoch=stop_after_two)
    for change, cause in (({"dim": 11}, "dim 10, not 11"), ({"window": 2}, "window 10, not 2")):
        with pytest.raises(SettingError, match=cause):
            TRAINER.clone(**change).fit(path, checkpoint="run")
    with pytest.raises(SettingError, match="lowercase False, not True"):
        TRAINER.fit(fastglove.Corpus(path, lowercase=True), checkpoint="run")
    os.utime(path, (0, 0))
    TRAINER.fit(path, checkpoint="run")
    path.write_text(path.read_text().replace("t1", "t2"))
    with pytest.raises(SettingError, match=r"text\.txt before it changed"):
        TRAINER.fit(path, checkpoint="run")


@pytest.mark.parametrize("damage", [np.nan, 30])
def test_divergence_keeps_the_last_good_checkpoint(counts, monkeypatch, damage):
    def run_epoch(self, advance, real=Training.run_epoch):
        if len(self.history) == 2:
            self.parameters.vectors[0][:, :10] *= damage
        return real(self, advance)

    with monkeypatch.context() as patch:
        patch.setattr(Training, "run_epoch", run_epoch)
        with pytest.raises(DivergenceError):
            TRAINER.fit(counts, checkpoint="run")
    assert_same_bits(TRAINER.fit(counts, checkpoint="run"), TRAINER.fit(counts))


def test_kill_at_any_moment_and_run_the_same_command(corpus):
    command = ["train", corpus, "-o", "model", "--dim", 10, "--epochs", 40, "--checkpoint", "run"]
    for delay in (0, 0.01, 0.02, 0.04, 0.06, 0.09):
        with subprocess.Popen([*COMMAND, *map(str, command)], stderr=subprocess.PIPE) as process:
            process.stderr.readline()
            time.sleep(delay)
            process.kill()
    run(*command)
    assert_same_bits(fastglove.load("model"), Trainer(dim=10, epochs=40).fit(corpus))
    assert len(list(Path("run").iterdir())) == 3  # the manifest, the counts and one generation


def test_a_checkpoint_serves_one_run_at_a_time(corpus):
    def start_another(report):
        with pytest.raises(SettingError, match="in use by another run"):
            TRAINER.clone(window=3).fit(corpus, checkpoint="run")

    assert_same_bits(
        TRAINER.fit(corpus, checkpoint="run", progress=start_another), TRAINER.fit(corpus)
    )


def test_functions_of_one_name_are_told_apart_by_their_tokens(corpus):
    same, other = (lambda line: line.split()), (lambda line: line.upper().split())
    TRAINER.fit(fastglove.Corpus(corpus, tokenizer=same), checkpoint="run", on_epoch=stop_after_two)
    with pytest.raises(SettingError, match="other tokens"):
        TRAINER.fit(fastglove.Corpus(corpus, tokenizer=other), checkpoint="run")
    resumed = TRAINER.fit(fastglove.Corpus(corpus, tokenizer=same), checkpoint="run")
    assert_same_bits(resumed, TRAINER.fit(corpus))


def test_many_files_keep_the_manifest_small_and_are_still_compared(documents):
    Path("texts").mkdir()
    for n in range(1000):
        write_corpus(f"texts/{n:04}.txt", documents[n : n + 1])
    TRAINER.fit("texts", checkpoint="run", on_epoch=stop_after_two)
    assert Path("run/fastglove.json").stat().st_size < 20_000
    assert len(TRAINER.fit("texts", checkpoint="run").history) == 4
    write_corpus("texts/0999.txt", documents[:1])
    with pytest.raises(SettingError, match="changed"):
        TRAINER.fit("texts", checkpoint="run")


def test_a_skipgram_checkpoint_of_format_version_1_resumes():
    released = Path(__file__).parents[1] / "stored" / "version-1"
    shutil.copytree(released / "skipgram-checkpoint", "run")
    first = json.loads(Path("run/fastglove.json").read_text())["details"]["history"]
    model = Trainer(dim=2, objective="skipgram").fit([list("abcabdab")] * 40, checkpoint="run")
    assert (model.history[:2], len(model.history), model.settings.subsample) == (first, 60, 0)
