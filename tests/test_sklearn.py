import pickle
import sys
from collections import Counter
from importlib import import_module

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.utils import estimator_checks

from fastglove import Corpus, InputError, MissingExtraError, SettingError, Trainer, Vectors
from fastglove.sklearn import GloveVectorizer

SMALL = {"dim": 12, "epochs": 4, "min_count": 2}


@pytest.fixture(scope="module")
def texts(documents):
    return [" ".join(line).capitalize() + "." for line in documents[:800]]


@pytest.fixture(scope="module")
def fitted(texts):
    return GloveVectorizer(**SMALL, subwords=False, unit=False).fit(texts)


def spelled(X):
    return [" ".join(f"c{n}v{value:.0f}" for n, value in enumerate(row)) for row in np.asarray(X)]


class OnNumbers(GloveVectorizer):
    """scikit-learn's checks have only numbers to give, so this spells each row as a text."""

    def _documents(self, X):
        return super()._documents(spelled(X))


@pytest.mark.parametrize(
    "name",
    [
        "check_estimator_cloneable",
        "check_estimator_tags_renamed",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_transformers_unfitted",
        "check_get_feature_names_out_error",
    ],
)
def test_the_estimator_checks_that_fit_nothing(name):
    getattr(estimator_checks, name)("GloveVectorizer", GloveVectorizer())


@pytest.mark.parametrize(
    "name",
    [
        "check_fit_score_takes_y",
        "check_estimators_overwrite_params",
        "check_dont_overwrite_parameters",
        "check_estimators_fit_returns_self",
        "check_estimators_pickle",
        "check_pipeline_consistency",
        "check_methods_sample_order_invariance",
        "check_methods_subset_invariance",
        "check_dict_unchanged",
        "check_fit_idempotent",
        "check_fit_check_is_fitted",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_the_estimator_checks_that_fit(name):
    estimator = OnNumbers(dim=4, epochs=1, min_count=1, pooling="sif", threads=1)
    getattr(estimator_checks, name)("OnNumbers", estimator)


def test_a_search_on_two_processes_finds_the_topics(documents, texts):
    topics = [Counter(w[:2] for w in line if w[0] == "t") for line in documents[: len(texts)]]
    labels = [max(found, key=found.get, default="t0") for found in topics]
    pipeline = make_pipeline(
        GloveVectorizer(min_count=2, threads=1), LogisticRegression(alpha=0.01)
    )
    grid = {"glovevectorizer__dim": [1, 16], "glovevectorizer__pooling": ["mean", "sif"]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(texts, labels)
    assert search.best_params_["glovevectorizer__dim"] == 16
    assert search.best_score_ > 0.9


def test_it_is_the_trainer_for_documents_on_prose(texts):
    vectors = Trainer.for_documents(**SMALL).fit(Corpus.from_texts(texts, prose=True)).vectors
    rows = GloveVectorizer(**SMALL).fit_transform(iter(texts))
    assert np.array_equal(rows, vectors.mean_vectors(texts, unit=True))


def test_it_can_be_the_best_trainer_with_plain_means(texts):
    vectors = Trainer.best(**SMALL).fit(Corpus.from_texts(texts, prose=True)).vectors
    rows = GloveVectorizer(**SMALL, trainer=Trainer.best(), unit=False).fit_transform(texts)
    assert np.array_equal(rows, vectors.mean_vectors(texts))


def test_english_stop_words_are_left_out_also_of_later_documents():
    vectorizer = GloveVectorizer(**SMALL, stop_words="english").fit(["The cat and the dog"] * 3)
    assert vectorizer.vectors_.words == ["cat", "dog"]
    assert np.array_equal(*vectorizer.transform(["Cat", "However, the cat"]))


def test_sif_follows_its_definition(documents, texts):
    vectorizer = GloveVectorizer(**SMALL | {"min_count": 1}, pooling="sif", sif_share=0.01)
    rows, vectors = vectorizer.fit_transform(texts), vectorizer.vectors_
    lines = documents[: len(texts)]
    counts = Counter(word for line in lines for word in line)
    weight = {word: 0.01 / (0.01 + count / counts.total()) for word, count in counts.items()}
    means = np.array([np.mean([weight[w] * vectors[w] for w in line], axis=0) for line in lines])
    common = np.linalg.svd(means, full_matrices=False)[2][0]
    np.testing.assert_allclose(rows, normalize(means - np.outer(means @ common, common)), atol=1e-5)
    assert np.array_equal(pickle.loads(pickle.dumps(vectorizer)).transform(texts[:3]), rows[:3])


def test_every_container_gives_the_same_rows(fitted, documents, texts):
    given = [texts[0], None, "Unheard of!", texts[1]]
    means = [fitted.vectors_[[w for w in line if w in fitted.vectors_]] for line in documents[:2]]
    expected = [means[0].mean(axis=0), np.zeros(12), np.zeros(12), means[1].mean(axis=0)]
    for X in (
        given,
        iter(given),
        pd.Series(given),
        pl.Series(given),
        pd.DataFrame({"text": given}),
        pl.DataFrame({"text": given}),
        np.array(given, object)[:, None],
        [documents[0], np.nan, [], iter(documents[1])],
    ):
        np.testing.assert_allclose(fitted.transform(X), expected, atol=1e-6)
    assert fitted.transform([]).shape == (0, 12)


def test_tokens_ids_and_a_tokenizer_of_ones_own(fitted, documents, texts):
    lines, options = documents[: len(texts)], SMALL | {"subwords": False, "unit": False}
    expected = fitted.transform(texts)
    assert np.array_equal(GloveVectorizer(**options).fit_transform(lines), expected)
    own = GloveVectorizer(**options, tokenizer=lambda text: text.split("|"))
    assert np.array_equal(own.fit_transform(map("|".join, lines)), expected)
    ids = np.random.default_rng(0).integers(20, size=(50, 6))
    on_ids = GloveVectorizer(**options).fit(ids)
    np.testing.assert_allclose(on_ids.transform(ids)[0], on_ids.vectors_[ids[0]].mean(0), atol=1e-6)


def test_columns_are_named_in_a_table(texts):
    table = pd.DataFrame({"text": texts, "n": 1}, index=range(5, 5 + len(texts)))
    step = make_column_transformer((GloveVectorizer(**SMALL), "text"), remainder="passthrough")
    out = step.set_output(transform="pandas").fit_transform(table)
    assert list(out.columns[-2:]) == ["glovevectorizer__glovevectorizer11", "remainder__n"]
    assert out.index.equals(table.index)


def test_ready_vectors_keep_their_way_of_reading(fitted, texts):
    cased = Trainer(dim=4, epochs=1).fit(Corpus.from_texts(texts), output="model")
    for ready in (cased, cased.vectors, "model"):
        rows = clone(GloveVectorizer(vectors=ready)).fit(texts[:2]).transform(texts)
        assert np.array_equal(rows, cased.vectors.mean_vectors(texts, unit=True))
    with pytest.raises(SettingError, match="vectors was made with lowercase"):
        GloveVectorizer(vectors=cased, lowercase=True).fit(texts)


def test_a_published_file_is_read_as_prose_and_counted():
    Vectors(["a", "b", "c"], np.eye(3)).save("published.txt", "glove")
    vectorizer = GloveVectorizer(vectors="published.txt", unit=False)
    assert vectorizer.fit_transform(["A, b!"]).tolist() == [[0.5, 0.5, 0]]
    vectorizer.set_params(pooling="sif", sif_share=0.25).fit(["A a.", "a, b", "x"])
    np.testing.assert_allclose(vectorizer.weights_, [0.25, 0.5, 1])
    assert vectorizer.fit_transform(["a b"]).any()


def test_init_is_fine_tuned_by_the_given_trainer(fitted, texts):
    more = [f"{text} Newcomer" for text in texts]
    tuned = GloveVectorizer(init=fitted.vectors_, trainer=Trainer(epochs=2))
    frozen = clone(tuned).set_params(trainer__hold=1).fit(more).vectors_
    assert "newcomer" in frozen
    np.testing.assert_allclose(frozen["t0w0"], fitted.vectors_["t0w0"], atol=1e-6)
    assert not np.allclose(tuned.fit(more).vectors_["t0w0"], fitted.vectors_["t0w0"])


@pytest.mark.parametrize(
    ("settings", "X", "error", "message"),
    [
        ({}, "one text", InputError, "list of documents"),
        ({}, pd.DataFrame({"a": ["x"], "b": ["y"]}), InputError, "one column"),
        ({}, ["a b", ["a", "b"]], InputError, "some documents are strings"),
        ({}, [1.5, 2.5], InputError, "float 1.5"),
        ({}, [], InputError, "no "),
        ({"pooling": "max"}, ["a"], SettingError, "pooling"),
        ({"sif_share": 0}, ["a"], SettingError, "sif_share"),
        ({"unit": "yes"}, ["a"], SettingError, "unit"),
        ({"stop_words": "french"}, ["a"], SettingError, "stop_words"),
        ({"dim": 0}, ["a"], SettingError, "dim"),
        ({"trainer": "best"}, ["a"], SettingError, "trainer"),
        ({"vectors": {"a": [1]}}, ["a"], SettingError, "vectors must be"),
        ({"vectors": "a", "init": "b"}, ["a"], SettingError, "not both"),
        ({"vectors": Vectors(["a"], [[1.0]]), "dim": 2}, ["a"], SettingError, "dim is 2"),
    ],
)
def test_refusals(settings, X, error, message):
    vectorizer = GloveVectorizer(**settings)
    with pytest.raises(error, match=message):
        vectorizer.fit(X)
    with pytest.raises(NotFittedError):
        vectorizer.transform(["a"])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "fastglove.sklearn")
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    with pytest.raises(MissingExtraError, match="pip install scikit-learn"):
        import_module("fastglove.sklearn")
