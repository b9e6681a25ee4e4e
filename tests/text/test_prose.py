"""Prose as it is found: tags, entities, apostrophes and invisible marks."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fastglove
from fastglove import Corpus, SettingError, Trainer, Vectors, Vocabulary
from fastglove._native.markup import LONGEST_MARKUP
from fastglove._native.tokens import TokenTable
from fastglove.settings import TextSettings
from fastglove.text.tokenizers import make_tokenizer
from tests.helpers import assert_same_counts, count_all, run
from tests.test_stored import RELEASED

PROSE = Corpus([], prose=True)
PIECES = ["<", ">", "<a", "<b>", "<br />", ' k="', '"', "=", "<!--", "-->", "<style>", "</style>"]
PIECES += ["&", "amp;", "&nbsp;", "&#233;", " ", " ", "\n", "\n", "x", "é", "<p\nk='a b'>"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Fine.<br /><br />Tom &amp; Ann", "Fine. Tom & Ann"),
        ("a<br clear all>b</br.>c<ref name=Strv m/42/>d", "a b c d"),
        ("one<BR>two</p><td nowrap>three<br clear=all>", "one two three"),
        ('<doc id="1" url="http://a/?b=1" title=""Weird Al" Y, Jr.">\nAl\n</doc>', "Al"),
        ("<a\n href=\"x\"\n title='a > b'>link</a>s un<b>believ</b>able", "links unbelievable"),
        ("<?xml version='1.0'?><!DOCTYPE html><![CDATA[a b", "a b"),
        ("a<!-- <b>old</b>\n\n-->b<script>if (a<b) c</script>d<STYLE>p {}</STYLE>", "a b d"),
        ("the <script> tag", "the tag"),
        ("caf&eacute; caf&#233; caf&#xE9; it&#146;s a&nbsp;b", "café café café it’s a b"),
        ("&lt;b&gt; &amp;amp;", "<b> &amp;"),
    ],
)
def test_markup_is_left_out(text, words):
    assert Corpus([], markup=True).tokenize(text) == words.split()
    assert Corpus([], markup=True, tokenizer=str.split).tokenize(text) == words.split()


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d",
        "I <3 you >_<",
        "a<b and c>d",
        "if i<n, j>0",
        "<http://example.org> <ann@example.org> <www.example.org>",
        "AT&T R&D; &notit; &#x; a&",
        "<!-- never closed <b",
    ],
)
def test_what_only_looks_like_markup_is_text(text):
    assert Corpus([], markup=True).tokenize(text) == text.split()


def test_markup_is_bounded_by_its_text_and_in_length():
    texts = ["a <!-- b", "c --> <i k='", "'> d"]
    assert_same_counts(
        count_all(Corpus.from_texts(texts, markup=True)), count_all(Corpus.from_texts(texts))
    )
    assert PROSE.tokenize(f"<!--{' ' * LONGEST_MARKUP}a-->") == ["a"]


def test_where_blocks_end_changes_no_tag():
    choices, tokenizer = random.Random(0), make_tokenizer(TextSettings(markup=True))
    for _ in range(1500):
        text = "".join(choices.choices(PIECES, k=12))
        pieces = [char.encode() for char in text]
        assert b"".join(tokenizer.blocks(pieces, 1)) == b"".join(
            tokenizer.blocks([text.encode()], 1)
        )


@pytest.mark.parametrize("documents", ["line", "paragraph"])
def test_threads_and_workers_never_cut_a_tag(documents, monkeypatch):
    Path("t.txt").write_bytes("".join(random.Random(0).choices(PIECES, k=4000)).encode())
    corpus = Corpus("t.txt", prose=True, documents=documents)
    whole, tokenizer = count_all(corpus, threads=1), corpus.tokenizer()
    monkeypatch.setattr(fastglove.memory, "BLOCK_BYTES", 16)
    assert_same_counts(count_all(corpus, threads=2), whole)
    parts = [b"".join(shard.blocks(99)) for shard in corpus.source.split(50, documents)]
    assert len(parts) > 10
    apart = b"".join(block for part in parts for block in tokenizer.blocks([part], 99))
    assert apart.split() == b"".join(tokenizer.blocks([b"".join(parts)], 99)).split()


def test_windows_stop_between_the_articles_of_wikiextractor():
    Path("wiki_00").write_text('<doc id="1" title="A">\na b\n</doc>\n<doc id="2">\nc d\n</doc>\n')
    run("count", "wiki_00", "--prose", "--min-count", 1, "-o", "counts")
    expected = count_all([["a", "b"], ["c", "d"]])
    assert_same_counts(fastglove.Cooccurrences.load("counts"), expected)
    assert "doc" in count_all(Corpus("wiki_00", prose=True, markup=False)).words


@pytest.mark.parametrize(
    ("spellings", "word"),
    [
        ("don't Don’t don‘t don´t donʼt don&rsquo;t", "don't"),
        ("tea\u200d \u200ctea te\u200ca tea\ufe0f tea\u200b te\xada tea\u200d.", "tea"),
        ("well-known well\u2010known well\u2011known", "well-known"),
        ("می\u200cروم می\u200cروم\u200c", "می\u200cروم"),
        ("ශ්\u200dරී", "ශ්\u200dරී"),
        ("അവന്\u200d", "അവന്\u200d"),
    ],
    ids=ascii,
)
def test_spellings_that_look_alike_are_one_word(spellings, word):
    assert PROSE.tokenize(spellings) == [word] * len(spellings.split())
    assert Corpus([], prose=True, punctuation=True, tokenizer="whitespace").tokenize(
        spellings.split()[-1].rstrip(".")
    ) == [word]


def test_emoji_stay_joined():
    emoji = "👩🏽\u200d🔬 🏳\ufe0f\u200d🌈"
    assert Corpus([], prose=True, punctuation=True).tokenize(emoji) == emoji.split()


def test_stop_words_and_queries_take_either_apostrophe():
    corpus = Corpus.from_texts(["I don't, it’s so"], prose=True, stop_words=["don’t"])
    vocabulary = count_all(corpus).vocabulary
    assert vocabulary.words == ["i", "it's", "so"]
    assert vocabulary.index("It’s") == 1


def test_a_saved_folder_keeps_its_own_words_under_prose():
    texts = ["don't don’t tea\u200d <br> tea"] * 9
    older = Corpus.from_texts(texts, prose=True, markup=False, typography=True)
    count_all(older).save("counts")
    Trainer(dim=2, epochs=1).fit(older).save("model")
    vectors, released = Vectors.load("model"), Vectors.load(RELEASED / "model")
    assert (released.text.markup, released.text.typography) == (False, True)
    assert vectors.tokenize(texts[0]) == ["don't", "don’t", "tea\u200d", "br", "tea"]
    tuned = Trainer(epochs=1).fit(Corpus.from_texts(texts, prose=True), init="model")
    assert sorted(tuned.words) == sorted(vectors.words)
    run("train", "counts", "--prose", "--epochs", 1, "-o", "again")
    with pytest.raises(SettingError, match="markup False, not True"):
        Trainer().fit(Corpus.from_texts(texts, markup=True), init="model")


@pytest.mark.parametrize("line", ["{}", "{} 5"])
def test_a_word_of_a_vocabulary_file_may_hold_a_no_break_space(line):
    words = ["new\xa0york", "1\xa0000", "\xa0", "a\u3000b"]
    Path("v.txt").write_text("\n".join(map(line.format, words)), "utf-8")
    assert Vocabulary.load("v.txt").words == words


@pytest.mark.parametrize("typography", [False, True])
def test_words_with_joiners_get_their_forms_natively(typography):
    settings = TextSettings(lowercase=True, punctuation=False, typography=typography)
    tokenizer = make_tokenizer(settings)
    inner = ["Don’t", "well-Known", "3.5", "a‐b", "x²y"]
    tokens = [*inner, "-a", "a-", "a-²", "²-a", "'tis", "(a)", "-", "²", "a‘b", "Σ-Σ"]
    table, asked, form = TokenTable(), [], tokenizer.normal_form
    table.ids_of(tokens)
    watched = replace(tokenizer, normal_form=lambda token: asked.append(token) or form(token))
    forms = watched.normalize(table)
    words = [*table.tokens(np.arange(len(table))), ""]
    assert [words[n] for n in forms[: len(tokens)]] == list(map(form, tokens))
    assert not {*inner} & {*asked}
