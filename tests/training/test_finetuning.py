import numpy as np
import pytest
from scipy.stats import spearmanr

import fastglove
from fastglove import Corpus, InputError, SettingError, Trainer
from tests.helpers import assert_same_bits, topic_documents

HELD_OUT = ["rows", "cosine", "exception", "smallest", "directory", "upper", "write", "maximum"]


@pytest.fixture(scope="module")
def first(english):
    return Trainer(dim=50).fit([w for w in line if w not in HELD_OUT] for line in english)


@pytest.fixture(scope="module")
def second_corpus(english):
    return [
        line
        for n, line in enumerate(english)
        if n % 20 == 0 or (n % 2 and set(line) & set(HELD_OUT))
    ]


@pytest.mark.parametrize("from_file", [False, True])
def test_new_words_are_learned_among_the_old(first, second_corpus, english, from_file):
    old = first.vectors
    old.save("published.txt", "glove")
    tuned = Trainer().fit(second_corpus, init="published.txt" if from_file else first).vectors
    assert tuned.words[: len(old)] == old.words
    assert set(tuned.words[len(old) :]) == set(HELD_OUT)

    # Sensible neighbours are those that training on all the text, with no word held out, finds.
    whole = Trainer(dim=50).fit(english).vectors
    shared = [dict(tuned.most_similar(w)).keys() & dict(whole.most_similar(w)) for w in HELD_OUT]
    assert min(map(len, shared)) >= 1
    assert np.mean(list(map(len, shared))) >= 3

    # The old words' score, on pairs rated by that same model.
    words = old.words[:1500]
    pairs = [
        (w, near) for w in words for near, _ in whole.most_similar(w, topn=30)[::10] if near in old
    ]
    ratings, before, after = ([v.similarity(*pair) for pair in pairs] for v in (whole, old, tuned))
    assert spearmanr(ratings, after)[0] >= spearmanr(ratings, before)[0] - 0.01


@pytest.mark.parametrize("optimizer", ["fast", "stanford"])
def test_hold_goes_from_free_to_frozen(model, optimizer):
    corpus, old = topic_documents(300, topics=9, seed=5), model.vectors.matrix
    drifts = []
    for hold in (0, 0.5, 0.9, 1):
        tuned = Trainer(hold=hold, epochs=5, optimizer=optimizer).fit(corpus, init=model.vectors)
        drifts.append(np.abs(tuned.vectors.matrix[: len(old)] - old).mean())
        assert tuned.vectors["t8w0"].any()
    assert drifts[0] > drifts[1] > drifts[2] > drifts[3] == 0
    lacking = sorted(set(model.words) - set(fastglove.count(corpus).words))
    assert np.array_equal(
        Trainer(hold=0).fit(corpus, init=model).vectors[lacking], model.vectors[lacking]
    )


def test_fine_tuning_is_reproducible_and_resumes(model, model_path):
    corpus, trainer = topic_documents(900, topics=9, seed=5), Trainer(epochs=3, threads=1)
    expected = trainer.fit(corpus, init=model)
    trainer.fit(corpus, init=model, checkpoint="run", on_epoch=lambda epoch: epoch.stop())
    assert_same_bits(
        trainer.clone(threads=7).fit(corpus, init=model_path, checkpoint="run"), expected
    )
    with pytest.raises(SettingError, match="init"):
        trainer.fit(corpus, init=model.vectors, checkpoint="run")


def test_an_unfit_start_is_refused(model, corpus):
    with pytest.raises(SettingError, match="20 dimensions, but dim is 100"):
        Trainer(dim=100).fit(corpus, init=model)
    with pytest.raises(InputError, match="none of the corpus's words"):
        Trainer().fit(corpus, init=fastglove.Vectors(["x"], [[1.0]]))


def test_the_text_settings_of_init_are_inherited():
    lines = ["Alice, the Queen and The king."] * 9
    first = Trainer(dim=4).fit(Corpus.from_texts(lines, tokenizer="words", lowercase=True))
    tuned = Trainer().fit(Corpus.from_texts(lines), init=first)
    assert (tuned.words, tuned.vocabulary.text) == (first.words, first.vocabulary.text)
    with pytest.raises(SettingError, match="init was made with lowercase True, not False"):
        Trainer().fit(Corpus.from_texts(lines, lowercase=False), init=first)
