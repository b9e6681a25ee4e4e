"""What each release saved. These folders must open for ever."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fastglove
from fastglove import Cooccurrences, Groups, Resamples, Trainer, Vectors, Vocabulary
from fastglove._io.folders import FORMAT_VERSION
from fastglove.cli.main import run_command

from .helpers import dense

STORED = Path(__file__).parent / "stored"
RELEASED, THIRD = STORED / "version-2", STORED / "version-3"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_file_of_every_version_is_whole(version):
    folders = [path.parent for path in (STORED / f"version-{version}").rglob("fastglove.json")]
    assert len(folders) >= 7
    assert [path for path in folders if run_command(["info", str(path)])] == []


@pytest.mark.parametrize("name", ["model", "vectors-float16", "vectors-int8"])
def test_vectors_keep_their_phrases_and_spelling(name):
    vectors = Vectors.load(RELEASED / name)
    assert vectors.tokenize("New York, cooking!") == ["new_york", "cooking"]
    assert "cookery" not in vectors
    np.testing.assert_allclose(vectors["cookery"], [0.117, 0.74, -0.513, -0.144], atol=0.01)
    assert vectors.most_similar("cookery", topn=1)[0][0].startswith("cook")
    assert vectors.counts.tolist() == Vocabulary.load(RELEASED / "vocabulary").counts.tolist()


def test_counts_of_baskets():
    counts = Cooccurrences.load(RELEASED / "counts")
    assert (counts.words, counts.settings.window) == (["2", "3", "1"], "document")
    assert dense(counts).tolist() == [[0, 2, 1], [2, 0, 1], [1, 1, 0]]


def test_a_tied_checkpoint_with_a_warm_up_resumes():
    shutil.copytree(RELEASED / "checkpoint", "run")
    resumed, whole = Trainer.best(dim=4, blend=0.9).fit("run"), fastglove.load(RELEASED / "model")
    assert (resumed.settings, resumed.history[0]) == (whole.settings, whole.history[0])
    assert resumed.history == pytest.approx(whole.history, 0.05)


@pytest.mark.parametrize(
    ("name", "seen", "unseen"),
    [
        ("model", [0.632, 0.705, 0.012], [0.407, 0.487, 0.002]),
        ("vectors-int8", [0.633, 0.705, 0.011], [0.408, 0.487, 0.001]),
        ("updated", [0.627, 0.718, -0.01], [0.407, 0.487, 0.002]),
        ("documents", [0.986, -0.264, 0.024], [1.168, -0.179, -0.136]),
    ],
)
def test_vectors_keep_their_markup_and_typography(name, seen, unseen):
    vectors = Vectors.load(THIRD / name)
    assert vectors.tokenize("<b>Don’t</b> &amp; go") == ["don't", "go"]
    np.testing.assert_allclose(vectors[["cook", "cookery"]][:, :3], [seen, unseen], atol=1e-3)
    assert vectors.text == Vocabulary.load(THIRD / "vocabulary").text


def test_models_keep_the_settings_of_updates_and_documents():
    updated, documents = (fastglove.load(THIRD / name) for name in ("updated", "documents"))
    assert (updated.settings.hold, updated.words[-1]) == (0.8, "whisk")
    assert documents.settings.matching == 1


def test_weighed_counts():
    counts = Cooccurrences.load(THIRD / "counts")
    assert (counts["a", "b"], counts["c", "b"], counts.nnz) == (0.5, 2, 4)


def test_a_checkpoint_with_word_order_resumes():
    shutil.copytree(THIRD / "checkpoint", "run")
    resumed, whole = Trainer.best(dim=16).fit("run"), fastglove.load(THIRD / "model")
    assert resumed.settings.word_order
    assert (resumed.settings, resumed.history[:2]) == (whole.settings, whole.history[:2])
    assert resumed.history == pytest.approx(whole.history, 0.05)


def test_studies_keep_their_authors():
    groups, resamples = Groups.load(THIRD / "groups"), Resamples.load(THIRD / "resamples")
    np.testing.assert_allclose(groups["a"]["cook"], [0.23, 0.204, -0.503, 0.438], atol=1e-3)
    changes = groups.changes("a", "b", words=["cook"])
    assert (changes.unit, changes[0].count_a, changes[0].count_b) == ("author", 11, 6)
    assert resamples.unit == "author"
    assert resamples.similarity("cook", "boil")[:3] == pytest.approx([-0.513, -0.926, 0.105], 0.01)
