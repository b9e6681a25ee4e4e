"""What the plan decides, against the rules as the manual states them."""

import json
import os
import sys

import numpy as np
import pytest

import fastglove
from fastglove import Cooccurrences, Corpus, ResourceError, SettingError, Trainer
from fastglove._native.sweeps import Step
from fastglove._runtime.threads import Workers
from fastglove.training.parameters import BIAS
from fastglove.training.plan import Plan
from fastglove.training.sweeps import Sweeper

from ..helpers import assert_same_bits, dense, planted, run_python, topic_purity
from ..language import language


def settled(counts, **asked):
    return Plan.of(asked).settled(counts, Workers(1))


@pytest.fixture
def sweeps(monkeypatch):
    """Each sweep's target and rule, with the sides as they were before it."""
    seen, sweep = [], Sweeper.sweep

    def watched(self, target, rule, *arguments):
        if rule.step == Step.ROWWISE:
            parameters = self._parameters
            state = [*parameters.vectors, *(side[:, BIAS] for side in parameters.scalars)]
            seen.append((target, rule, [array[parameters.geometry.slots] for array in state]))
        return sweep(self, target, rule, *arguments)

    monkeypatch.setattr(Sweeper, "sweep", watched)
    return seen


def test_equal_settings_give_equal_results(documents):
    events = {"order": [1, 1, 1, 2, 2, 2] * 5, "item": list("abcabd") * 5}
    baskets = Corpus.from_events(events, group="order", item="item")
    for trainer in (Trainer(dim=4, epochs=1), Trainer.best(dim=4, epochs=1, warmup=1)):
        copy = Trainer(**json.loads(json.dumps(trainer.get_params())))
        for source in (baskets, documents[:100]):
            assert_same_bits(copy.fit(source), trainer.fit(source))
    assert set(Trainer().get_params().values()) == {None}
    for window, counted in ((None, 10), (10, 10), (20, 20)):
        assert fastglove.count(documents[:100], window=window).settings.window == counted
    with pytest.raises(SettingError, match="recipe must be one of best"):
        Trainer(recipe="worst").fit(baskets)


def test_small_counts_get_more_passes(counts):
    more = (40e6 / counts.nnz) ** 0.3
    glove, best = (settled(counts, recipe=recipe)[0].settings for recipe in (None, "best"))
    assert (glove.epochs, glove.warmup) == (round(11 * more), 0)
    assert glove.learning_rate == pytest.approx(0.22 * more**-0.4, 0.02)
    assert (best.epochs, best.warmup) == (round(6 * more), round(8 * more))
    plain = settled(counts, objective="skipgram")[0].settings
    assert (plain.epochs, plain.alpha, best.alpha) == (round(8 * more), 0.58, 0.7)
    assert (plain.learning_rate, best.learning_rate) == (0.2, 0.3)
    sparse = fastglove.count(planted(10_000, 100, 100_000, 5, 1))
    assert settled(sparse)[0].settings.epochs == 11


def test_skipgram_thins_and_caps_the_counts(documents):
    counts = fastglove.count(documents * 4)
    plan, weights = settled(counts, objective="skipgram")
    cells = dense(counts)
    sums = cells.sum(axis=1)
    kept = np.minimum(1, max(1e-4 * sums.sum(), 600) / sums) ** 0.5
    kept /= np.average(kept, weights=sums) ** 0.5
    np.testing.assert_allclose(weights.scales.ravel()[counts.store.geometry.slots], kept, 0.05)
    thinned = (cells * np.outer(kept, kept))[cells > 0]
    large = np.quantile(thinned, 0.99)
    assert plan.settings.x_max == pytest.approx(large * np.interp(large, (8, 18), (2, 7)), 0.15)
    assert plan.settings.x_max > 12


def test_a_warm_up_leads_and_rates_fall_to_zero(sweeps):
    counts = fastglove.count(planted(1500, 5, 100_000, 20, 0.5))
    Trainer(objective="skipgram", dim=8, epochs=4, subsample=0, x_max=10, alpha=0.75).fit(counts)
    warmup = round(8 * (40e6 / counts.nnz) ** 0.3)
    assert [target.noise is None for target, *_ in sweeps] == [True] * warmup + [False] * 4
    rates = [rule.rate for _, rule, _ in sweeps[-4:]]
    assert rates == pytest.approx(0.2 * np.array([7, 5, 3, 1]) / 8)
    cells = dense(counts)
    mean_weight = np.minimum(1, cells[cells > 0] / 10) ** 0.75
    for (target, *_), factors in ((sweeps[0], (4, 10)), (sweeps[-1], (1.3, 2))):
        factor = np.interp(counts.nnz / 1500, (600, 900), factors)
        assert target.threshold == pytest.approx(min(1, factor * mean_weight.mean()), 0.05)
    assert (sweeps[0][0].power, sweeps[-1][0].power) == (0.6, 1)
    margins = np.log(cells.sum(axis=1) / cells.sum() ** 0.5)
    np.testing.assert_allclose(sweeps[0][2][2], margins, atol=0.02)


def test_skipgram_takes_over_with_an_offset_in_place_of_the_biases(counts, sweeps):
    Trainer(objective="skipgram", dim=16, epochs=1, warmup=1).fit(counts)
    word, context, *biases = sweeps[1][2]
    assert word[:, 15] * context[:, 15] == pytest.approx(-1.44)
    assert not np.any(biases)


def test_a_tied_sweep_ends_in_the_weighted_mean_of_the_sides(counts, sweeps, monkeypatch):
    trainer = Trainer(dim=30, epochs=2)
    trainer.fit(counts)
    monkeypatch.setattr("fastglove.training.run.make_tie", lambda *_: None)
    trainer.fit(counts)
    tied, (word, context) = sweeps[1][2][0], sweeps[3][2][:2]
    weights = np.triu(np.minimum(1, dense(counts) / 10) ** 0.75)
    as_row, as_column = weights.sum(axis=1) ** 0.7, weights.sum(axis=0) ** 0.7
    share, signs = (as_row / (as_row + as_column))[:, None], np.r_[[1] * 28, -1, -1]
    expected = share * word[:, :30] + (1 - share) * context[:, :30] * signs
    assert np.linalg.norm(tied[:, :30] - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize(("objective", "stretch"), [("glove", 1.6), ("skipgram", 2)])
def test_the_sum_keeps_the_negative_dimensions(counts, objective, stretch):
    model = Trainer(dim=30, epochs=2, warmup=0, objective=objective).fit(counts)
    ratios = model.word_vectors.std(axis=0) / model.context_vectors.std(axis=0)
    np.testing.assert_allclose(ratios, [1] * 28 + [stretch**2] * 2, 1e-3)


@pytest.mark.parametrize("change", [{"window": 7}, {"dim": 24}])
def test_results_do_not_jump_between_like_jobs(change):
    def fit(window=8, dim=25):
        trainer = Trainer(objective="skipgram", window=window, dim=dim)
        vectors = trainer.fit(language().lines).vectors
        units = vectors.matrix / np.linalg.norm(vectors.matrix, axis=1, keepdims=True)
        return np.square(units.mean(axis=0)).sum()

    assert fit(**change) == pytest.approx(fit(), 0.1)


def edge_list(seed=0):
    """Users who each take a few items, most of them from one of twenty shelves."""
    random = np.random.default_rng(seed)
    shelves = (
        np.where(
            random.random((3000, 8)) < 0.6,
            np.arange(3000)[:, None],
            random.integers(20, size=(3000, 8)),
        )
        % 20
    )
    items = random.integers(100, size=shelves.shape)
    return [
        (f"user{u}", f"t{s}w{i}")
        for u in range(3000)
        for s, i in zip(shelves[u], items[u], strict=True)
    ]


def test_an_unset_objective_follows_the_data(documents):
    edges = edge_list()
    counts, items = fastglove.count(edges), sorted({item for _, item in edges})[::5]

    def purity(model):
        shelved = model.vectors.subset([word for word in model.words if word[0] == "t"])
        return topic_purity(shelved, [item for item in items if item in shelved])

    chosen, best = Trainer(dim=32).fit(edges), Trainer.best(dim=32).fit(counts)
    assert (chosen.settings.objective, chosen.settings.tied) == ("skipgram", False)
    assert_same_bits(chosen, Trainer(dim=32, objective="skipgram").fit(counts))
    assert purity(chosen) > 0.8 * purity(best) > 0.4
    matrix = counts.to_scipy()
    varied = matrix * 1
    varied.data = np.random.default_rng(0).lognormal(size=matrix.nnz)
    tiny_text = [[f"w{n}" for n in range(at, at + 9)] for at in range(0, 90, 9)]
    for source, asked, objective in (
        (counts, {"objective": "glove"}, "glove"),
        (counts, {"optimizer": "stanford"}, "glove"),
        (Cooccurrences.from_scipy(matrix, counts.words), {}, "skipgram"),
        (Cooccurrences.from_scipy(varied, counts.words), {}, "glove"),
        (planted(3000, 10, 20_000, 4, 1), {"window": "document"}, "skipgram"),
        (tiny_text, {"window": 1, "min_count": 1}, "glove"),
        (documents[:50], {}, "glove"),
    ):
        found = Trainer(dim=2, epochs=1, warmup=0, **asked).fit(source).settings.objective
        assert found == objective


def test_a_checkpoint_keeps_the_objective_that_the_data_chose():
    counts, trainer = fastglove.count(edge_list()), Trainer(dim=4, epochs=2, warmup=1)
    trainer.fit(counts, checkpoint="run", on_epoch=lambda epoch: epoch.stop())
    assert_same_bits(trainer.fit("run"), trainer.fit(counts))
    with pytest.raises(SettingError, match="objective 'skipgram', not 'glove'"):
        trainer.clone(objective="glove").fit("run")


def long_names(words, letters):
    random = np.random.default_rng(0)
    parts = ["".join(part) for part in random.choice(list("abcdefghijklmnop"), (3000, 6))]
    return [" ".join(name) for name in random.choice(parts, (words, letters // 7))]


def test_long_words_are_refused_before_counting():
    names, stages = long_names(4000, 140), set()
    lines = np.random.default_rng(0).choice(np.array(names, object), (4000, 10)).tolist()
    with pytest.raises(ResourceError, match=r"training [\d,]+ words"):
        Trainer.best(memory="30MB").fit(lines, progress=lambda report: stages.add(report.stage))
    assert stages == {"reading"}


@pytest.mark.skipif(sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="reads /proc")
def test_long_words_keep_to_the_least_budget_that_is_accepted():
    with open("names.json", "w") as file:
        json.dump(long_names(6000, 140), file)
    code = """if True:
        import json, numpy as np, fastglove
        peak = lambda: 1e3 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        names = np.array(json.load(open("names.json")), object)
        random = np.random.default_rng(0)
        ids = random.integers(5600, size=(9000, 1)) + random.integers(400, size=(9000, 10))
        counts = fastglove.count(names[ids].tolist())
        for budget in range(30_000_000, 200_000_000, 2_000_000):
            trainer = fastglove.Trainer.best(dim=32, epochs=2, warmup=2, memory=budget)
            try:
                before = peak()
                assert trainer.fit(counts).vectors
                break
            except fastglove.ResourceError as error:
                assert "training" in str(error)
        print((peak() - before) / budget)
    """
    assert float(run_python(code).stdout) < 1
