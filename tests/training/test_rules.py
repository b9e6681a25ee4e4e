"""The native update rules against plain NumPy versions of them."""

from itertools import groupby
from operator import itemgetter

import numpy as np
import pytest

from fastglove import Cooccurrences
from fastglove._native.negatives import Noise
from fastglove._native.sweeps import CHUNK_RECORDS, Loss, Step, Sweep
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.threads import Workers
from fastglove.settings import TrainSettings
from fastglove.training import sweeps
from fastglove.training.objectives import Skipgram
from fastglove.training.parameters import Parameters
from fastglove.training.sweeps import Rule, Sweeper, Target

X_MAX, ALPHA, GROUP, GROUPS = 10, 0.75, 4, 4


def make_counts(words, density, symmetric=True):
    random = np.random.default_rng(0)
    chances = density * np.linspace(0.05, 2, words)[:, None]
    matrix = np.exp(random.normal(1, 1.5, (words, words))) * (
        random.random((words, words)) < chances
    )
    matrix = np.triu(matrix) + np.triu(matrix, 1).T if symmetric else matrix
    return Cooccurrences.from_scipy(matrix, map(str, range(words))), np.float32(matrix)


def make_parameters(counts, dim, per_coordinate=False, spread=1.0):
    parameters = Parameters(counts.store.geometry, dim, per_coordinate)
    parameters.draw((1, 2), spread / dim**0.5, Workers(1))
    parameters.draw_biases(0, spread)
    return parameters


class Plain:
    """One side's state in float64."""

    def __init__(self, parameters, side):
        self.vectors = parameters.vectors[side][:, : parameters.dim].astype(float)
        self.bias, self.bias_squares, self.row_squares, _ = parameters.scalars[side].T.astype(float)
        self.squares = np.ones_like(self.vectors)


def tile_cells(store, order, mirrored):
    """Each tile's (row slot, column slot, count) triples, in the order of the tasks."""
    size, blocks = store.geometry.block_size, store.geometry.blocks
    firsts = [(s, t) for turn, s in enumerate(order) for t in range(blocks - 1 - turn, blocks)]
    seconds = [(s, t) for turn, s in enumerate(order) for t in range(blocks - 1 - turn)]
    for stripe, tile in firsts + seconds:
        records = store.tile(stripe, tile, Buffer(np.uint64)).records
        assert len(records) <= CHUNK_RECORDS
        local = records.view(np.uint16).reshape(-1, 4).astype(int)
        values = records.view(np.float32)[1::2].tolist()
        cells = zip(tile * size + local[:, 1], stripe * size + local[:, 0], values, strict=True)
        yield [cell for cell in cells if not (mirrored and cell[0] == cell[1])]


def stanford_tile(cells, rows, columns, rule):
    half, loss = (len(cells) + 1) // 2, 0
    for n in range(len(cells)):
        i, j, x = cells[n // 2 + n % 2 * half]
        w, c = rows.vectors[i].copy(), columns.vectors[j].copy()
        error = w @ c + rows.bias[i] + columns.bias[j] - np.log(x)
        gradient = min(1, x / X_MAX) ** ALPHA * error
        loss += gradient * error / 2
        for side, k, other in ((rows, i, c), (columns, j, w)):
            step = rule.rate * np.clip(gradient * other, -rule.limit, rule.limit)
            side.vectors[k] -= step / np.sqrt(side.squares[k])
            side.squares[k] += step**2
            side.bias[k] -= gradient / np.sqrt(side.bias_squares[k])
            side.bias_squares[k] += gradient**2
    return loss


def batches_of(cells):
    """Groups start with each row and at every fourth cell; a batch has one from each quarter."""
    groups = []
    for at, cell in enumerate(cells):
        if at % GROUP == 0 or cell[0] != cells[at - 1][0]:
            groups.append((cell[0], []))
        groups[-1][1].append(cell[1:])
    count = -(-len(groups) // GROUPS)
    groups += [(row, []) for row, _ in groups[-1:]] * (count * GROUPS - len(groups))
    return [groups[n::count] for n in range(count)]


def fast_tile(cells, rows, columns, rule, logistic=False):
    loss = 0
    for batch in batches_of(cells):
        steps, in_batch = [], [i for i, _ in batch]
        for i, group in filter(itemgetter(1), batch):
            j, x = map(np.array, zip(*group, strict=True))
            w, c = rows.vectors[i], columns.vectors[j]
            weight, norms = np.minimum(1, x / X_MAX) ** ALPHA, columns.norms[j].clip(0)
            score = c @ w + rows.bias[i] + columns.bias[j]
            if logistic:
                losses, error = np.logaddexp(0, -score), -1 / (1 + np.exp(score))
            else:
                error = score - np.log(np.maximum(x, 1e-30))
                losses = error**2 / 2
            loss += weight @ losses
            sides, curvature = ((rows, i), (columns, j)), weight / (4 if logistic else 1)
            rates = [rule.rate / np.sqrt(side.row_squares[k]) for side, k in sides]
            bias_rates = [rule.bias_rate / np.sqrt(side.bias_squares[k]) for side, k in sides]
            gain = in_batch.count(i) * curvature @ (rates[0] * norms + bias_rates[0])
            gain = gain + curvature * (rates[1] * (w @ w) + bias_rates[1])
            gradient = weight * error * rule.limit / np.maximum(gain, rule.limit)
            steps.append((i, j, gradient, rates, bias_rates, norms, w @ w, c @ w))
        for i, j, gradient, rates, bias_rates, norms, row_norm, dots in steps:
            w, c, step = rows.vectors[i].copy(), columns.vectors[j], -gradient * rates[1]
            growth = (rule.rate * gradient) ** 2 / len(w)
            rows.vectors[i] -= rates[0] * gradient @ c
            rows.row_squares[i] += growth @ norms
            rows.bias[i] -= bias_rates[0] * gradient.sum()
            rows.bias_squares[i] += gradient @ gradient
            np.add.at(columns.vectors, j, np.outer(step, w))
            np.add.at(columns.norms, j, step * (2 * dots + step * row_norm))
            np.add.at(columns.row_squares, j, growth * row_norm)
            np.add.at(columns.bias, j, -bias_rates[1] * gradient)
            np.add.at(columns.bias_squares, j, gradient**2)
    return loss


def logistic_tile(cells, rows, columns, rule):
    """Negatives fill each row's last group. Here they have no weight."""
    visits = []
    for _, run in groupby(cells, itemgetter(0)):
        run = list(run)
        places = [(run[0][0], 0, 0)] * (len(run) // GROUP + 1) * GROUP
        step = (len(places) << 32) // len(run)
        for n, cell in enumerate(run):
            places[(step // 2 + n * step) >> 32] = cell
        visits += places
    return fast_tile(visits, rows, columns, rule, logistic=True)


@pytest.mark.parametrize(
    ("dim", "symmetric"), [(1, True), (7, False), (13, False), (50, True), (200, False)]
)
@pytest.mark.parametrize(
    ("rule", "reference"),
    [
        (Rule(Step.STANFORD, 0.05, 1, 0.4), stanford_tile),
        (Rule(Step.ROWWISE, 0.2, 0.5, 1.8), fast_tile),
        (Rule(Step.ROWWISE, 0.2, 0.5, 1.8), logistic_tile),
    ],
)
def test_a_rule_equals_its_plain_version(simd, dim, symmetric, rule, reference, monkeypatch):
    counts, _ = make_counts(*((60, 0.5) if dim == 50 else (600, 0.01)), symmetric)
    if dim == 7:  # so few rows that one is in several groups of a batch
        matrix = make_counts(60, 1, symmetric)[1] * (np.arange(60) > 57)[:, None]
        counts = Cooccurrences.from_scipy(matrix, counts.words[:60])
    parameters = make_parameters(counts, dim, rule.step == Step.STANFORD)
    sides, made = [Plain(parameters, 0), Plain(parameters, 1)], []
    monkeypatch.setattr(sweeps, "Sweep", lambda *a, **k: made.append(Sweep(*a, **k)) or made[-1])
    sweeper = Sweeper(counts.store, parameters, 0, Workers(1))
    geometry = counts.store.geometry
    nothing = np.zeros(geometry.word_at.shape, np.float32)
    no_negatives = [Noise(nothing, nothing, geometry.local_ids, 0, symmetric)] * 2
    objective = Target(Loss.SQUARED, X_MAX, ALPHA)
    if reference is logistic_tile:
        objective = Target(Loss.LOGISTIC, X_MAX, ALPHA, noise=no_negatives)
    for mirrored in sweeper.directions:
        loss = sweeper.sweep(objective, rule, 0, mirrored)
        order = [made[-1].tiles_of(turn)[0] for turn in range(geometry.blocks)]
        tiles = list(tile_cells(counts.store, order, mirrored))
        rows, columns = sides[::-1] if mirrored else sides
        columns.norms = np.square(columns.vectors).sum(axis=1)
        assert loss == pytest.approx(sum(reference(t, rows, columns, rule) for t in tiles), 2e-3)
    for side, expected in enumerate(sides):
        found = Plain(parameters, side)
        np.testing.assert_allclose(found.vectors, expected.vectors, atol=5e-3)
        np.testing.assert_allclose(found.bias, expected.bias, atol=1e-2)
        np.testing.assert_allclose(found.row_squares, expected.row_squares, rtol=2e-3)
        assert not parameters.vectors[side][:, dim:].any()


def scores(parameters):
    word, context = (Plain(parameters, side) for side in (0, 1))
    slots = parameters.geometry.slots
    all_scores = word.vectors @ context.vectors.T + word.bias[:, None] + context.bias
    return all_scores[np.ix_(slots, slots)]


@pytest.mark.parametrize(("symmetric", "power"), [(True, 1), (False, 0.6)])
def test_the_loss_is_exact_and_sampling_it_is_unbiased(simd, symmetric, power):
    counts, matrix = make_counts(600, 0.3, symmetric)
    parameters, x = make_parameters(counts, 9), matrix[matrix > 0].astype(float)
    exact = np.minimum(1, x / 100) ** ALPHA @ (scores(parameters)[matrix > 0] - np.log(x)) ** 2 / 2
    sweeper = Sweeper(counts.store, parameters, 0, Workers(1))
    assert sweeper.measure(Target(Loss.SQUARED, 100, ALPHA)) == pytest.approx(exact, 1e-5)
    shares = (0, 0.25), (0.25, 1)
    parts = [
        sum(
            sweeper.sweep(Target(Loss.SQUARED, 100, ALPHA), Rule(), 0, m, share=s)
            for m in sweeper.directions
        )
        for s in shares
    ]
    assert sum(parts) == pytest.approx(exact, 1e-5)
    assert parts[0] == pytest.approx(exact / 4, 0.1)
    sampled = [
        sum(
            sweeper.sweep(Target(Loss.SQUARED, 100, ALPHA, 0.5, power), Rule(), e, m)
            for m in sweeper.directions
        )
        for e in range(30)
    ]
    assert len(set(sampled)) == 30
    assert np.mean(sampled) == pytest.approx(exact, 1e-3)


@pytest.mark.parametrize("symmetric", [True, False])
def test_skipgram_draws_negatives_in_proportion_to_its_loss(simd, symmetric):
    counts, matrix = make_counts(600, 0.3, symmetric)
    settings = TrainSettings(
        objective="skipgram", negatives=3, x_max=X_MAX, alpha=ALPHA, subsample=1e-4
    )
    parameters = make_parameters(counts, 9, spread=2)
    survey = Skipgram().weigh(counts, settings, Workers(1))
    scales = survey.scales.ravel()[counts.store.geometry.slots]
    assert scales.min() < 0.9 * scales.max()
    weights = np.minimum(1, matrix * np.outer(scales, scales) / X_MAX) ** ALPHA
    words, contexts = survey.masses[:, counts.store.geometry.slots]
    np.testing.assert_allclose(words, weights.sum(axis=1), rtol=0.1)
    negatives = 3 * np.outer(words, contexts**0.5) / (contexts**0.5).sum()
    score = scores(parameters)
    exact = (weights * np.logaddexp(0, -score) + negatives * np.logaddexp(0, score)).sum()
    objective = Skipgram().target(settings, survey, counts.store, 2 * survey.mean_weight)
    sweeper = Sweeper(counts.store, parameters, 0, Workers(1))
    drawn = [sweeper.sweep(objective, Rule(), e, m) for e in range(10) for m in sweeper.directions]
    assert sum(drawn) / 10 == pytest.approx(exact, 4e-3)
