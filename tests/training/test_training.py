import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
import sklearn.base

import fastglove
from fastglove import Cooccurrences, DivergenceError, ResourceError, SettingError, Trainer
from fastglove.training.sweeps import Sweeper
from tests.helpers import assert_same_bits, dense, planted, topic_purity, write_corpus

KINDS = [{}, {"optimizer": "stanford"}, {"objective": "skipgram"}]


def assert_learns(model):
    assert np.isfinite(model.vectors.matrix).all()
    assert model.history[-1] < model.history[0]


@pytest.fixture(scope="module")
def wide_corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "wide.txt"
    return write_corpus(path, planted(2400, 8, 80_000, 20, 0.8))


@pytest.mark.parametrize("kind", KINDS)
def test_threads_and_memory_change_no_bit(wide_corpus, kind, simd, monkeypatch):
    seen, sweep = [], Sweeper.sweep

    def watched(self, *arguments, **options):
        seen.append((self._workers.threads, self._store.memory < 8 * len(self._store)))
        return sweep(self, *arguments, **options)

    monkeypatch.setattr(Sweeper, "sweep", watched)
    trainer = Trainer(dim=12, epochs=2, threads=1, **kind)
    expected = trainer.fit(wide_corpus)
    for threads, memory in ((2, None), (7, None), (1, "3MB")):
        assert_same_bits(trainer.clone(threads=threads, memory=memory).fit(wide_corpus), expected)
        assert seen[-1] == (threads, memory is not None)
    assert trainer.clone(seed=1).fit(wide_corpus).history != expected.history


def test_counts_that_fill_the_budget_leave_room_for_the_threads(wide_corpus, monkeypatch):
    seen, sweep = set(), Sweeper.sweep

    def watched(self, *arguments, **options):
        seen.add((self._workers.threads, self._store.memory < 8 * len(self._store)))
        return sweep(self, *arguments, **options)

    monkeypatch.setattr(Sweeper, "sweep", watched)
    Trainer(dim=600, epochs=1, threads=3, memory="28MB").fit(wide_corpus)
    assert seen == {(3, True)}


def test_one_exact_count_serves_skipgram(corpus, counts):
    expected = Trainer(objective="skipgram", dim=8, epochs=2).fit(corpus)
    named = Trainer(objective="skipgram", dim=8, epochs=2, subsample=1e-4)
    for model in (named.fit(corpus), named.fit(counts), named.clone(subsample=None).fit(counts)):
        assert_same_bits(model, expected)
    assert named.clone(subsample=0).fit(counts).history != expected.history


def test_sampled_training_is_reproducible_on_real_text(english):
    trainer = Trainer(dim=8, epochs=2, threads=1)
    assert_same_bits(trainer.fit(english), trainer.clone(threads=7, memory="12MB").fit(english))


def test_the_loss_follows_its_definition(model, counts):
    x = dense(counts).astype(float)
    scores = model.word_vectors @ model.context_vectors.T
    errors = (scores + model.word_biases[:, None] + model.context_biases)[x > 0] - np.log(x[x > 0])
    expected = np.mean(np.minimum(1, x[x > 0] / 10) ** 0.75 * errors**2 / 2)
    assert model.loss(counts) == pytest.approx(expected, 1e-4)
    assert model.history[-1] == pytest.approx(expected, 0.1)
    assert np.array_equal(model.vectors.matrix, model.word_vectors + model.context_vectors)
    backwards = Cooccurrences.from_scipy(x[::-1, ::-1], counts.words[::-1])
    assert model.loss(backwards) == pytest.approx(expected, 1e-4)


def test_moving_the_origin_changes_no_prediction(counts, model, monkeypatch):
    monkeypatch.setattr("fastglove.training.run.move_origin", lambda *_: None)
    unmoved = Trainer(dim=20, epochs=8).fit(counts)
    assert np.abs(unmoved.word_vectors - model.word_vectors).max() > 0.01
    assert unmoved.loss(counts) == pytest.approx(model.loss(counts), 1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dim", [1, 2, 500])
def test_thirty_words_repeated(dim, kind):
    documents = [[f"w{n % 30}" for n in range(100_000)]]
    assert_learns(Trainer(dim=dim, threads=1000, **kind).fit(documents))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1e8, 0.9, 1e-4])
def test_huge_and_tiny_counts(scale, kind):
    matrix = np.random.default_rng(0).uniform(0.5, 1, (60, 60)) * scale
    np.fill_diagonal(matrix, 0)
    assert_learns(
        Trainer(dim=10, **kind).fit(Cooccurrences.from_scipy(matrix, map(str, range(60))))
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("epochs", [1, 2, None])
def test_the_smallest_corpus_does_not_count_as_diverging(kind, epochs):
    trainer = Trainer(window=1, min_count=1, epochs=epochs, **kind)
    assert np.isfinite(trainer.fit([["a", "b", "c"]]).vectors.matrix).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rate", [1e6, 1e30])
def test_a_wild_rate_learns_or_raises(counts, kind, rate):
    try:
        model = Trainer(dim=10, epochs=4, learning_rate=rate, **kind).fit(counts)
    except DivergenceError as error:
        assert "learning_rate" in str(error)  # noqa: PT017
    else:
        assert np.isfinite(model.vectors.matrix).all()
        untrained = Trainer(dim=10, epochs=1, learning_rate=1e-9, **kind).fit(counts)
        untrained.word_biases[:] = untrained.context_biases[:] = 0
        assert model.loss(counts) < untrained.loss(counts)


def test_progress_and_callbacks(corpus, capfd):
    reports, models = [], []

    def on_epoch(epoch):
        models.append(epoch.model)
        if epoch.number == 2:
            epoch.stop()

    model = Trainer(dim=5, epochs=9).fit(corpus, progress=reports.append, on_epoch=on_epoch)
    assert [len(each.history) for each in models] == [1, 2]
    assert_same_bits(models[-1], model)
    last = {report.stage: report for report in reports}
    assert list(last) == ["reading", "counting", "training"]
    assert all(report.done == report.total for report in last.values())
    assert last["training"].loss == model.history[-1]
    assert capfd.readouterr() == ("", "")


def test_early_stopping(counts):
    history = Trainer(dim=5, epochs=200, tolerance=0.02).fit(counts).history
    gains = -np.diff(history) / history[:-1]
    assert gains[-1] <= 0.02 < gains[:-1].min()


def test_ready_made_counts_keep_their_settings(corpus):
    counts = fastglove.count(corpus, window=3, symmetric=False)
    assert Trainer(dim=2, epochs=1).fit(counts).counting.window == 3
    assert Trainer(dim=2, epochs=1, window=3).fit(counts).counting.symmetric is False
    for conflict in ({"window": 10}, {"symmetric": True}, {"min_count": 2}, {"vocabulary": ["a"]}):
        with pytest.raises(SettingError, match=next(iter(conflict))):
            Trainer(**conflict).fit(counts)


@pytest.mark.parametrize(
    "options",
    [
        {"dim": 0},
        {"dim": 4097},
        {"epochs": 0},
        {"learning_rate": float("nan")},
        {"x_max": 0},
        {"optimizer": "adam"},
        {"optimizer": "stanford", "objective": "skipgram"},
        {"hold": 2},
        {"seed": -1},
        {"window": 0},
    ],
)
def test_bad_settings_are_refused_before_any_reading(options):
    with pytest.raises(SettingError, match=next(iter(options))):
        Trainer(**options).fit("no such file")


def test_a_model_too_large_is_refused_before_counting(corpus):
    stages = set()
    with pytest.raises(ResourceError, match=r"4096 dimensions needs about [\d.]+ MB.* 10 MB.*dim"):
        Trainer(dim=4096, memory="10MB").fit(
            corpus, progress=lambda report: stages.add(report.stage)
        )
    assert stages == {"reading"}


def test_an_unknown_simd_variant_is_refused(counts, monkeypatch):
    monkeypatch.setenv("FASTGLOVE_SIMD", "mmx")
    with pytest.raises(SettingError, match="FASTGLOVE_SIMD"):
        Trainer().fit(counts)


def test_settings_in_the_manner_of_scikit_learn(corpus):
    trainer = Trainer(dim=7).set_params(epochs=1)
    assert repr(trainer) == "Trainer(dim=7, epochs=1)"
    for copy in (sklearn.base.clone(trainer), trainer.clone(), pickle.loads(pickle.dumps(trainer))):
        assert copy.get_params() == trainer.get_params()
        assert copy.fit(fastglove.count(corpus, window=2)).counting.window == 2
    with pytest.raises(SettingError, match="size"):
        trainer.set_params(size=3)


def test_several_trainers_at_once(corpus, model):
    with ThreadPoolExecutor(3) as pool:
        for each in pool.map(Trainer(dim=20, epochs=8, memory="3MB").fit, [corpus] * 3):
            assert_same_bits(each, model)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes(corpus, model, method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_same_bits(pool.apply(Trainer(dim=20, epochs=8, threads=2).fit, [corpus]), model)


def test_defaults_suit_real_english(english):
    vectors = Trainer(dim=50).fit(english).vectors
    pairs = [("rows", "columns"), ("sine", "cosine"), ("error", "exception"), ("left", "right")]
    found = [b in dict(vectors.most_similar(a)) for a, b in pairs]
    assert sum(found) >= 3


@pytest.mark.parametrize("x_max", [1, 100, 10_000])
def test_defaults_suit_any_x_max(counts, x_max):
    assert topic_purity(Trainer(dim=20, x_max=x_max).fit(counts).vectors) > 0.9


def test_a_subclass_keeps_its_settings_when_cloned():
    @dataclass(kw_only=True, repr=False)
    class Labelled(Trainer):
        label: str = ""

    copy = sklearn.base.clone(Labelled(dim=3, label="mine"))
    assert repr(copy) == "Labelled(dim=3, label='mine')"
    assert repr(Trainer(window=10)) == "Trainer(window=10)"
