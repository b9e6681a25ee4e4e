"""The samples that need heavy libraries, and exports in their loaders: `make integrations`."""

import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from fastglove import Corpus, Vectors

DOCS = Path(__file__).parents[1] / "docs"
AWKWARD = [
    "The U.S. didn’t pay $1,000.50 (3:15, v2.0)—a well-known, co‑op_ish 'case'... -x- a--b",
    "Cafe\u0301 CAFÉ İstanbul ΟΔΟΣ ΣΑΣ straße soft\xadhyphen zero\u200bwidth l‘eau \ufeffmark",
    '<p class="x">W<b>or</b>d<br/>next</p><!-- hidden --><script>no</script> a<b 3>2 <me@x.org>',
    "R&amp;D it&#39;s it&rsquo;s &lt;b&gt; a&nbsp;b&mdash;c &quot;q&quot; AT&T; &amp;lt;",
    'हिन्दी भाषा צה"ל می\u200cخواهم 🇩🇪🇫🇷 👩\u200d🚀 👍🏽 ❤\ufe0f tab\there\nnew\u3000line [UNK]',
    "the " * 900 + "end",
    "",
]


def run_samples(page, corpus):
    names = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(corpus.parent)
        for sample in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S):
            if "gensim" not in sample or find_spec("gensim"):
                exec(sample, names)
    return names


@pytest.fixture(scope="module")
def made(corpus):
    return run_samples("integrations.md", corpus)


def test_the_samples_for_documents_run(corpus):
    made = run_samples("documents.md", corpus)
    np.testing.assert_allclose(made["served"], made["query"], atol=1e-5)
    assert made["scores"].shape == (len(made["texts"]),)


@pytest.mark.parametrize(
    "reading",
    [
        {},
        {"lowercase": True, "punctuation": False},
        {"tokenizer": "words"},
        {"prose": True},
        {"prose": True, "punctuation": True, "stop_words": ["a", "case"]},
    ],
)
def test_both_loaders_read_text_as_we_do(reading):
    from model2vec import StaticModel
    from sentence_transformers import SentenceTransformer

    corpus = Corpus.from_texts(AWKWARD, **reading)
    words = sorted({word for text in AWKWARD for word in corpus.tokenize(text)})
    vectors = Vectors(words, np.eye(len(words)), corpus.settings)
    vectors.save("export", "model2vec")
    texts = [*AWKWARD, "unheard of next line"]
    theirs = StaticModel.from_pretrained("export")
    for text in AWKWARD:
        assert [words[n] for n in theirs.tokenize([text])[0]] == vectors.tokenize(text)
    np.testing.assert_allclose(theirs.encode(texts), vectors.mean_vectors(texts), atol=1e-5)
    rows = SentenceTransformer("export").encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(rows, vectors.mean_vectors(texts, unit=True), atol=1e-5)


def test_gensim_keeps_vectors_and_counts(made):
    pytest.importorskip("gensim")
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
