import pytest

from fastglove import Trainer
from tests.helpers import planted

SWAPS = {"t0w1": "t1w2", "t1w2": "t0w1"}


def text(seed, tokens=12_000, swaps=None):
    lines = planted(words=90, topics=3, tokens=tokens, line=20, own=0.8, zipf=0.5, seed=seed)
    return [[(swaps or {}).get(word, word) for word in line] for line in lines]


def trainer(**settings):
    return Trainer(**{"dim": 8, "epochs": 6, "window": 5, "threads": 1} | settings)


def assert_same_vectors(first, second):
    assert first.words == second.words
    assert first.matrix.tobytes() == second.matrix.tobytes()


@pytest.fixture(scope="session")
def sides():
    """Only "b" says "own", and it swaps two words."""
    b = text(2, 9_000, SWAPS)
    return {"a": text(1), "b": [["own", *line] for line in b[:30]] + b[30:]}


@pytest.fixture(scope="session")
def groups(sides):
    return trainer().fit_groups(sides)


@pytest.fixture(scope="session")
def resamples(sides):
    return trainer().bootstrap(sides, 10)
