import pytest

import fastglove

from .corpora import corpus_or_demo


def pytest_addoption(parser):
    parser.addoption("--corpus", help="A plain text file; the demo corpus if left out.")


@pytest.fixture(scope="session")
def corpus(request, tmp_path_factory):
    return corpus_or_demo(request.config.getoption("--corpus"), tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def counts(corpus):
    return fastglove.count(corpus)


@pytest.fixture(scope="session")
def vectors(counts):
    return fastglove.Trainer(epochs=1).fit(counts).vectors


@pytest.fixture
def timed(benchmark, request):
    """Three rounds, grouped by test; these calls are too long for pytest-benchmark's default."""
    benchmark.group = request.function.__name__.removeprefix("test_")
    return lambda function, *args, **kwargs: benchmark.pedantic(function, args, kwargs, rounds=3)
