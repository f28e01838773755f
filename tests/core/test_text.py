import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from core.compute.parallel import Threads
from core.text.clean import join_title, visible_text
from core.text.languages import detect_languages
from core.text.lexicon import Lexicon
from core.text.options import TextOptions
from core.text.scan import FIRST_FORM, Characters, Scanner
from core.text.survey import survey_in_memory
from core.text.terms import TermReader
from core.text.vocabulary import usual_min_df
from tests.samples import TEXTS, prepared


def terms(text, language="en", **options):
    found = survey_in_memory([join_title(None, text)], TextOptions(language=language, **options), Threads())
    return [found.terms[term] for term in found.stream.span(slice(0, 1)).terms.words]


def words(pipeline, document):
    return [pipeline.vocabulary[word] for word in pipeline.encode([document], Threads()).corpus.words]


SENTENCES = {
    "en": ("The minister said that the budget of the city was not enough.", "minister budget city"),
    "de": (
        "Die Regierung hat den Haushalt für die Straßen nicht beschlossen.",
        "regierung haushalt straßen beschlossen",
    ),
    "es": ("El gobierno dijo que la economía de España no crecerá.", "gobierno economía españa crecerá"),
    "fr": ("L’économie de la France n'est pas dans l'état qu'il espérait.", "économie france état espérait"),
    "pt": ("O governo disse que a inflação do Brasil não é um risco.", "governo inflação brasil risco"),
    "zh": ("央行今天宣布降息，市场的反应是积极的。", "央行 降息 市场 反应"),
}


@pytest.mark.parametrize("language", SENTENCES)
def test_six_languages_are_detected_and_keep_their_content(language):
    sentence, content = SENTENCES[language]
    assert detect_languages([sentence]) == [language]
    found = terms(sentence, language)
    assert [term for term in found if term in content.split()] == content.split()
    assert len(found) <= len(content.split()) + 2 * (language == "zh")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("US bill on interest rates", "US bill interest rates"),
        ("WHO: fire at IT system in May", "WHO fire IT system May"),
        ("AI, 5G and COVID-19 in 2020", "ai 5g covid-19"),
        ("The U.S. told us who it may hire", "US hire"),
        ("WHO KNEW IT WAS A FLOOD", "flood"),
        ("Mr Blair’s AT&T shares, he said", "blair at&t shares"),
        ("ﬁre ＮＡＴＯ co\u00adalition", "fire nato coalition"),
        (unicodedata.normalize("NFD", "café"), "café"),
        ("storm https://example.org/a?b=c desk@example.org flood", "storm flood"),
        ("<p>Storm<br>hits <b>co</b>ast</p><script>var x</script><p>caf&eacute;</p>", "storm hits coast café"),
        ("<Acme Corp> profit < loss &amp; debt&nbsp&nbsp", "acme corp profit loss debt"),
        ("苹果发布iPhone和5G芯片", "苹果 发布 iphone 5g 芯片"),
    ],
)
def test_news_survives_and_noise_does_not(text, expected):
    assert terms(text) == expected.split()


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("es", "Sin embargo, EE. UU. y EEUU mantienen el embargo", "eeuu eeuu mantienen embargo"),
        ("pt", "Eles são de São Paulo", "São paulo"),
        ("de", "Bürger*innen, z.B. in Köln", "bürger köln"),
        ("fr", "c'est-à-dire au-delà de Paris", "paris"),
        ("en", "The 49ers won 3rd place", "49ers won place"),
    ],
)
def test_idioms_go_and_names_stay(language, text, expected):
    assert terms(text, language) == expected.split()


def test_hindi_words_stay_whole():
    assert terms("प्रधानमंत्री ने बजट पेश किया", "hi") == ["प्रधानमंत्री", "बजट", "पेश"]


def test_each_document_of_a_mixed_corpus_gets_its_own_stop_list():
    assert terms("They say that soldiers would die in the war", ["de", "en"]) == ["soldiers", "die", "war"]
    assert terms("Die Stadt war in der Krise", ["en", "de"]) == ["stadt", "krise"]


def test_a_paragraph_in_another_language_gets_that_stop_list():
    german = "Die Stadt war in der Krise, und sie ist es auch noch, weil es mit dem Geld nicht so war."
    quotation = "They say that soldiers would die for it"
    assert terms(f"{german}\n\n{quotation}", ["de", "en"]) == ["stadt", "krise", "geld", "soldiers", "die"]


def test_a_page_with_very_many_tags_loses_no_text():
    assert visible_text("<div><p>storm</p>" * 6_000).split() == ["storm"] * 6_000


def test_callers_lists_and_lemmas():
    text = "The Bank of England likes C++ and Reuters, said voters"
    assert terms(text, stop_words=["REUTERS", "bank of england"]) == ["likes", "voters"]
    assert terms(text, keep_words=["Bank of England", "C++", "said"])[:3] == ["bank of england", "likes", "c++"]
    assert terms("voters elections", lemmatize=True) == ["voter", "election"]


def test_phrases_are_learned_and_do_not_cross_punctuation():
    pipeline = prepared(TEXTS).pipeline
    assert words(pipeline, "The Prime Minister and the central\u00a0bank") == ["prime minister", "central bank"]
    assert "prime minister" not in words(pipeline, "prime, minister. Prime\n\nminister")
    assert not any(" " in word for word in prepared(TEXTS, text={"phrases": False}).pipeline.vocabulary)


def test_tokens_are_used_exactly_as_given():
    documents = [["The", "the", "New York", "42"], ["the", "<b>"], ["the", "<b>"]]
    result = prepared(documents)
    assert [words(result.pipeline, tokens) for tokens in documents] == documents
    assert result.counted.all()
    assert prepared(documents, text={"min_df": 2, "max_df": 0.9}).pipeline.vocabulary == ["<b>"]


def test_coverage_counts_content_words_only():
    encoded = prepared(TEXTS).pipeline.encode(["the storm and the zzz", "", "zzz qqq", "flood"], Threads())
    assert encoded.coverage.tolist() == [0.5, 0, 0, 1]


def test_pruning_grows_with_the_corpus():
    assert [usual_min_df(n, n * 200) for n in (5, 2_000, 1_000_000)] == [1, 4, 20]


@given(st.lists(st.text() | st.text("ab .'-\n!<>/&;中文US"), max_size=5))
def test_inference_reads_any_text_as_training_did(texts):
    documents = [*map(visible_text, texts), "storm"]
    result = prepared(documents, text={"language": "en"})
    encoded = result.pipeline.encode(documents, Threads()).corpus
    corpus = result.corpus.span(slice(0, len(result.corpus)))
    np.testing.assert_array_equal(encoded.words, corpus.words)
    np.testing.assert_array_equal(encoded.offsets, corpus.offsets)


@example(["ba", "A. Ba ba"], 1)
@given(st.lists(st.text("aAbUS.'-1 \n\u00e9\u212a\u4e2d\u56fd", max_size=40), max_size=12), st.integers(1, 2))
def test_a_reader_that_remembers_forms_reads_as_the_rules_do_one_form_at_a_time(texts, threads):
    lexicon = Lexicon({"en": ["a", "us", "ab"]}, keep_words=["a"])
    shared = TermReader(lexicon)
    for text in texts + texts:
        found = shared.read([text], Threads(threads)).terms.words
        scan = Scanner().scan(Characters.of([lexicon.prepare(text)]))
        forms = [*[""] * FIRST_FORM, *scan.new_forms.split()]
        expected = [term for term, dropped in (lexicon.read(forms[token]) for token in scan.tokens) if not dropped]
        assert [["", *shared.numbers][term] for term in found] == expected
    together, alone = shared.read(texts, Threads()), [shared.read([text], Threads()) for text in texts]
    assert together.links.tolist() == [link for stream in alone for link in stream.links.tolist()]


def test_forms_keep_their_numbers_as_the_table_grows():
    words, scanner = [f"{'long' * (number % 4)}w{number}" for number in range(30_000)], Scanner()
    for stop in (1, 10, 1_000, 30_000):
        scan = scanner.scan(Characters.of([" ".join(words[:stop])]))
        assert scan.tokens[1:].tolist() == list(range(FIRST_FORM, FIRST_FORM + stop))
