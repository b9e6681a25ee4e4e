import hypothesis
import pytest

import fastglove
from fastglove._native.dispatch import runnable
from fastglove.text.demo import demo_documents

from .helpers import topic_documents, write_corpus
from .systems import pytest_collection_modifyitems  # noqa: F401

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(params=runnable())
def simd(request, monkeypatch):
    monkeypatch.setenv("FASTGLOVE_SIMD", request.param)
    return request.param


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def documents():
    return topic_documents()


@pytest.fixture(scope="session")
def corpus(documents, tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "corpus.txt", documents)


@pytest.fixture(scope="session")
def counts(corpus):
    return fastglove.count(corpus)


@pytest.fixture(scope="session")
def model(counts):
    return fastglove.Trainer(dim=20, epochs=8).fit(counts)


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def english():
    return demo_documents()
