"""Every sample of docs/integrations.md, those with heavy libraries too: `make integrations`."""

import re
from pathlib import Path

import numpy as np
import pytest

PAGE = Path(__file__).parents[1] / "docs" / "integrations.md"


@pytest.fixture(scope="module")
def made(corpus):
    names = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(corpus.parent)
        for sample in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S):
            exec(sample, names)
    return names


def test_gensim_keeps_vectors_and_counts(made):
    vectors, keyed, returned = made["vectors"], made["keyed"], made["returned"]
    assert keyed.index_to_key == returned.words == vectors.words
    assert np.array_equal(returned.matrix, vectors.matrix)
    assert [keyed.get_vecattr(word, "count") for word in vectors.words] == vectors.counts.tolist()
    assert np.array_equal(returned.counts, vectors.counts)


def test_the_torch_layer_holds_the_vectors_and_trains_a_copy(made):
    vectors, layer = made["vectors"], made["layer"]
    before = vectors.matrix.copy()
    assert np.array_equal(made["embedded"].detach(), vectors[made["texts"][0].split()])
    assert not layer.weight[0].any()
    made["embedded"].sum().backward()
    made["torch"].optim.SGD(layer.parameters(), 1).step()
    assert not np.array_equal(layer.weight[1:].detach(), before)
    assert np.array_equal(vectors.matrix, before)


def test_spacy_agrees_also_after_saving(made):
    vectors, nlp, text = made["vectors"], made["nlp"], made["texts"][0]
    nlp.to_disk("pipeline")
    for doc in (made["doc"], made["spacy"].load("pipeline")(text)):
        np.testing.assert_allclose(doc.vector, vectors.mean_vectors([text])[0], atol=1e-6)
        assert doc[0].similarity(doc[1]) == pytest.approx(
            vectors.similarity(*text.split()[:2]), abs=1e-6
        )


def test_spacy_folds_case_on_request(made):
    vectors, spacy = made["vectors"], made["spacy"]
    nlp = spacy.blank("en")
    nlp.vocab.vectors = spacy.vectors.Vectors(
        strings=nlp.vocab.strings, data=vectors.matrix.copy(), keys=vectors.words, attr="LOWER"
    )
    assert np.array_equal(nlp("COMMON0")[0].vector, vectors["common0"])
