import numpy as np
import pytest

from core.compute.parallel import Threads
from core.text.options import TextOptions
from core.text.survey import survey_in_memory
from tests.samples import LABELS, TEXTS, as_tokens, corpus_of, trained

FOOTER = "Subscribe to the Gazette newsletter for exclusive puzzles, crosswords and podcasts."
STORY = (
    " ".join(text.replace(".", ",") for text in TEXTS[:1])
    + " "
    + " ".join(f"Llama {a}{b} grazed beside alpaca {b}{a} on pasture {a}{a}{b}." for a in "bcdfg" for b in "hjklm")
)


def edited(text, random, share=0.03):
    return " ".join(word for word in text.split() if random.random() > share)


def surveyed(texts):
    return survey_in_memory(texts, TextOptions(), Threads())


@pytest.fixture(scope="module")
def dirty():
    random = np.random.default_rng(0)
    with_footers = [f"{text} {FOOTER}" if row % 2 else text for row, text in enumerate(TEXTS)]
    return with_footers + [edited(STORY, random) for _ in range(30)]


def test_copies_and_footers_are_found_and_nothing_else(dirty):
    found = surveyed(dirty)
    assert found.first_copy.tolist() == [*range(180), *[180] * 30]
    (footer,) = found.boilerplate
    assert (found.terms[footer.terms[1]], footer.num_documents) == ("gazette", 90)


def test_neither_becomes_a_topic_and_every_document_keeps_its_mixture(dirty):
    labels = LABELS + [None] * 30
    result, naive = (trained(dirty, labels, num_topics=6, text={"deduplicate": on}) for on in (True, False))
    assert "gazette" not in " ".join(result.model.pipeline.vocabulary)
    assert result.metrics.external.v_measure > 0.95 > naive.metrics.external.v_measure
    stored = result.fit.predict_rows(slice(0, len(dirty))).theta
    inference = result.model.infer(dirty, Threads())
    np.testing.assert_allclose(stored[181:], inference.prediction.theta[181:], atol=1e-3)
    np.testing.assert_array_equal(
        inference.prediction.theta[1], result.model.infer(TEXTS[1:2], Threads()).prediction.theta[0]
    )


DISCLAIMER = " ".join(f"Clause {a}{b} binds recipient {b}{a} forever." for a in "bcdfg" for b in "hjk")
HEADLINES = [text.split("\n")[0] for text in TEXTS]


@pytest.mark.parametrize("deduplicate", [True, False])
@pytest.mark.parametrize(("texts", "every"), [(TEXTS, 1), (TEXTS, 2), (TEXTS, 9), (HEADLINES, 1)])
def test_a_long_disclaimer_does_not_make_short_items_copies(texts, every, deduplicate):
    texts = [text if row % every else f"{text}\n\n{DISCLAIMER}" for row, text in enumerate(texts)]
    found = survey_in_memory(texts, TextOptions(deduplicate=deduplicate), Threads())
    assert found.first_copy.tolist() == list(range(180))
    assert len(found.boilerplate) == 15 * deduplicate


def test_a_wire_story_under_other_headlines_is_copies_and_not_boilerplate():
    found = surveyed(TEXTS + [f"{headline}\n\n{STORY}" for headline in HEADLINES[:30]])
    assert (found.first_copy[180:].tolist(), found.boilerplate) == ([180] * 30, [])


def test_short_passages_are_boilerplate_only_where_boilerplate_stands():
    texts = [
        f"Staff Reporter\n{text.replace('. ', '. Police agreed. ', 1)} Copyright Gazette. All rights reserved."
        for text in TEXTS
    ]
    found = surveyed(texts)
    passages = {" ".join(found.terms[term] for term in passage.terms) for passage in found.boilerplate}
    assert passages == {"staff reporter", "copyright gazette", "rights reserved"}


def test_reports_that_differ_in_their_figures_are_neither_copies_nor_boilerplate():
    report = "Net profit {} mln vs loss {}.5 mln dlrs.\nShr {} cts vs {} cts".format
    reports = [report(n, n + 7, 3 * n, n + 500) for n in range(60)]
    found = surveyed(reports + [f"{text}\n{line}" for text, line in zip(TEXTS, reports, strict=False)])
    assert (found.first_copy.tolist(), found.boilerplate) == (list(range(120)), [])


def test_stock_sentences_that_are_the_whole_story_are_kept():
    random, sentences = np.random.default_rng(0), [text.split("\n\n")[1].split(".")[0] + "." for text in TEXTS[:20]]
    assert surveyed([" ".join(random.choice(sentences, 4, replace=False)) for _ in range(100)]).boilerplate == []


def test_texts_over_a_small_vocabulary_are_copies_only_if_equal():
    rows = np.random.default_rng(0).integers(5, size=(50, 300))
    documents = as_tokens(corpus_of([*rows, rows[7], [], []], 5))
    assert surveyed(documents).first_copy.tolist() == [*range(50), 7, 51, 52]
