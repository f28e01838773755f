"""Related coverage, trends and new stories."""

from collections import Counter

import numpy as np
import pytest

from tests.api.servers import problem
from tests.api.test_editing import OTHERS, WEATHER
from tests.api.test_models import ARTICLE
from tests.samples import BRIEFS, sections

LABEL_OF = {brief["id"]: brief["label"] for brief in BRIEFS}


def similar(api, model, **body):
    return [item["id"] for item in api.send_json(f"{model}/similar", body)["items"]]


def test_related_stories_share_a_desk_and_honour_filters(api, model):
    story = WEATHER[0]
    reply = api.send_json(f"{model}/similar", {"document_id": story["id"], "limit": 5})
    ids, scores = ([item[name] for item in reply["items"]] for name in ("id", "score"))
    assert [LABEL_OF[each] for each in ids] == ["weather"] * 5
    assert 1 > scores[0] > scores[-1] > 0
    assert story["id"] not in ids
    assert similar(api, model, text=f"{story['title']}\n\n{story['text']}", limit=3) == ids[:3]

    since, wider = (
        sorted(brief["date"] for brief in BRIEFS)[90],
        similar(api, model, document_id=story["id"], limit=200),
    )
    later = {brief["id"] for brief in BRIEFS if brief["date"] >= since}
    assert (
        similar(api, model, document_id=story["id"], limit=4, **{"from": since})
        == [each for each in wider if each in later][:4]
    )
    assert similar(api, model, text=ARTICLE, metadata={"nowhere": 1}) == similar(api, model, text="zzz") == []
    for body in ({}, {"text": "a", "document_id": "b"}, {"text": "a", "desk": "b"}, {"text": "a", "metadata.n": 2**70}):
        problem(api.post(f"{model}/similar", json=body), 422, "invalid_request")
    problem(api.post(f"{model}/similar", json={"document_id": "gone"}), 404, "document_not_found")


def test_a_history_gives_a_profile_and_none_of_its_own_stories(api, model):
    read = [brief["id"] for brief in (*WEATHER[:3], *[each for each in BRIEFS if each["label"] == "football"][:3])]
    reply = api.send_json(f"{model}/similar", {"document_ids": [*read, "gone"], "limit": 20})
    theta = [each["theta"] for each in api.read(f"{model}/documents", limit=999)["items"] if each["id"] in read]
    assert reply["theta"] == pytest.approx(np.mean(theta, axis=0), abs=1e-6)
    assert not {item["id"] for item in reply["items"]} & set(read)
    assert {LABEL_OF[item["id"]] for item in reply["items"]} == {"weather", "football"}
    assert "skipped: 1" in reply["notes"][0]


def test_copies_are_left_out_and_a_follow_up_is_found_by_words_that_the_model_never_saw(api):
    corpus = api.corpus(BRIEFS)
    model, story = (
        api.train(corpus),
        " ".join(WEATHER[0]["text"].split()[::-1]) + " Zebulon hit Quarnby. Zebulon tore up Quarnby pier.",
    )
    added = [{"id": f"wire-{n}", "text": f"Paper{n} reports. {story}"} for n in range(12)]
    added += [{"id": f"next-{n}", "text": "Quarnby counts the cost of Zebulon as the flood recedes."} for n in range(2)]
    api.add_and_wait(corpus, model, added)
    found = similar(api, model, document_id="wire-0", limit=5)
    assert len(found) == 5
    assert [each for each in found if each not in LABEL_OF] == ["next-0"]
    assert similar(api, model, document_id="next-0")[0].startswith("wire")


def test_a_takedown_or_a_correction_leaves_every_view_of_every_process(serve):
    one, other = serve().api, serve("--no-worker").api
    corpus = one.corpus(OTHERS)
    model = one.train(corpus, num_topics=5)
    for start in range(0, 30, 3):  # In dribs and drabs, so that the index grows and is folded together.
        one.add_and_wait(corpus, model, WEATHER[start : start + 3])
        assert other.read(f"{model}/documents", limit=0)["total"] == 153 + start

    def seen(api):
        listed = {each["id"] for each in api.read(f"{model}/documents", limit=999)["items"]}
        elsewhere = {
            *similar(api, model, text=ARTICLE, limit=200),
            *api.read(f"{model}/emerging")["items"][0]["document_ids"],
        }
        elsewhere |= {each["id"] for k in range(5) for each in api.read(f"{model}/topics/{k}")["documents"]}
        assert elsewhere <= listed
        assert api.read(f"{model}/trends")["num_documents"] == len(listed)
        return elsewhere

    gone = {other.read(f"{model}/emerging")["items"][0]["document_ids"][0], similar(other, model, text=ARTICLE)[0]}
    assert gone < seen(other)
    for each in gone:
        one.delete(f"{corpus}/documents/{each}")
    assert not gone & seen(other)
    one.add_and_wait(corpus, model, [OTHERS[9] | {"title": "Corrected"}])
    assert [each["id"] for each in other.read(f"{model}/documents", q="corrected")["items"]] == [OTHERS[9]["id"]]
    assert seen(other) == seen(one)
    assert other.send_json(f"{model}/similar", {"text": ARTICLE}) == one.send_json(
        f"{model}/similar", {"text": ARTICLE}
    )


def test_a_new_section_emerges_with_its_words_and_more_of_the_same_does_not(api):
    documents = [
        {"id": f"{label}/{row}", "tokens": tokens}
        for row, (tokens, label) in enumerate(zip(*sections(6, 100), strict=True))
    ]
    known = [each for each in documents if each["id"] < "s4"]
    corpus = api.corpus(known[:300])
    model = api.train(corpus, num_topics=4)
    assert api.read(f"{model}/emerging") == {"items": [], "total": 0, "num_documents": 0, "notes": []}
    api.add_and_wait(corpus, model, known[300:] + [each | {"metadata": {"edited": True}} for each in known[:300]])
    assert api.read(f"{model}/emerging") == {"items": [], "total": 0, "num_documents": 100, "notes": []}

    api.add_and_wait(corpus, model, documents[4::6][:40] + documents[5::6][:10])
    groups = api.read(f"{model}/emerging")["items"]
    assert [Counter(each[:2] for each in group["document_ids"]) for group in groups] == [{"s4": 40}, {"s5": 10}]
    assert [word[:2] for word in groups[0]["unseen_words"]] == ["s4"] * 10
    api.add_and_wait(corpus, model, documents[4::6])
    assert api.read(api.retrain(model, num_topics="auto"))["num_topics"] == 5


def test_a_burst_within_a_known_subject_emerges(api):
    """Its words are nearly all known and of one topic, so the model fits it little worse than any other."""
    random = np.random.default_rng(0)

    def words(section, count, among=300):
        return [f"s{section}-{word}" for word in random.integers(among, size=count)]

    stories = [{"tokens": words(row % 4, 40) + words("unique", row % 9, 10**9)} for row in range(800)]
    burst = [
        {"id": f"event/{row}", "tokens": words(0, 15, 12) + words(0, 25) + words("unique", 4 + row % 4, 10**9)}
        for row in range(20)
    ]
    corpus = api.corpus(stories[:740])
    model = api.train(corpus, num_topics=4)
    api.add_and_wait(corpus, model, stories[740:] + burst)
    (group,) = api.read(f"{model}/emerging")["items"]
    assert {each["id"] for each in burst} == set(group["document_ids"][:20])
    assert group["novelty"] < 0.75


def test_emerging_says_when_it_left_new_documents_unexamined(api):
    corpus = api.corpus([{"tokens": tokens} for tokens in sections(2)[0]])
    model = api.train(corpus, num_topics=2)
    api.add_and_wait(corpus, model, [{"tokens": [f"word{row}"]} for row in range(3_001)])
    found = api.read(f"{model}/emerging")
    assert found["num_documents"] == 3_000
    assert "3,000 of 3,001" in found["notes"][0]


@pytest.fixture(scope="module")
def dated(api):
    """Section s0 takes over in the last of five weeks, and the third is empty."""
    documents, labels = sections(3, 120)
    weeks = {"s0": [1, 2, 4, 5, 5, 5], "s1": [1, 2, 4], "s2": [1, 2, 4, 5]}
    rows = [
        {
            "tokens": tokens,
            "date": f"2027-03-{7 * weeks[label][row // 3 % len(weeks[label])] - 6:02}T02:30:00Z",
            "metadata": {"desk": label, "n": row % 2},
        }
        for row, (tokens, label) in enumerate(zip(documents, labels, strict=True))
    ]
    return api.train([*rows, {"tokens": documents[0]}, {"text": "", "date": "2027-03-01"}], num_topics=3)


def test_trends_have_gaps_denominators_and_links(api, dated):
    trends = api.read(f"{dated}/trends")
    assert [(each["period"], each["num_documents"]) for each in trends["buckets"]] == [
        ("2027-03-01", 90), ("2027-03-08", 90), ("2027-03-15", 0), ("2027-03-22", 90), ("2027-03-29", 90)
    ]  # fmt: skip
    assert len(trends["notes"]) == 2
    ids = {api.read(f"{dated}/topics/{k}")["label"][:2]: k for k in range(3)}
    assert (trends["rising"], trends["fading"]) == ([ids["s0"]], [ids["s1"]])
    for topic in trends["topics"]:
        assert [topic["points"][2][name] for name in ("share", "lower", "upper", "count")] == [None, None, None, 0]
        for bucket, point in zip(trends["buckets"], topic["points"], strict=True):
            assert api.read(point["documents"])["total"] == point["count"]
            if theta := [each["theta"] for each in api.read(bucket["documents"])["items"] if each["theta"]]:
                assert point["share"] == pytest.approx(np.mean(theta, axis=0)[topic["id"]], abs=1e-6)
                assert 0 <= point["lower"] <= point["share"] < point["upper"] <= 1


def test_trends_say_when_a_zone_moves_dates_that_have_no_time(api, model, dated):
    asked = [(model, "America/Lima"), (model, "Asia/Tokyo"), (model, "UTC"), (dated, "America/Lima")]
    notes = [" ".join(api.read(f"{path}/trends", timezone=zone)["notes"]) for path, zone in asked]
    assert ["the day before" in each for each in notes] == [True, False, False, False]


def test_trends_follow_the_time_zone_and_compare_groups(api, dated):
    west = api.read(f"{dated}/trends", period="month", timezone="America/New_York")["buckets"]
    assert [(each["period"], each["num_documents"]) for each in west] == [("2027-02-01", 90), ("2027-03-01", 270)]
    assert west[1]["documents"].endswith("from=2027-03-01T05:00:00Z&to=2027-04-01T03:59:59.999999Z")
    one_day = {"from": "2027-03-07", "to": "2027-03-07", "timezone": "America/New_York"}
    assert api.read(f"{dated}/trends", period="day", **one_day)["num_documents"] == 90

    desks = api.read(f"{dated}/trends", by="metadata.desk", topic=1, **{"metadata.n": 1})
    assert [(each["group"], each["period"], each["num_documents"]) for each in desks["buckets"]] == [
        (f"s{n}", None, 60) for n in range(3)
    ]
    assert sorted(api.read(point["documents"])["total"] for point in desks["topics"][0]["points"]) == [0, 0, 60]
    assert len(api.read(f"{dated}/trends", by="metadata.desk", period="week")["buckets"]) == 15
    assert (
        api.read(f"{dated}/trends", by="metadata.none")["buckets"]
        == api.read(f"{dated}/trends", to="1999-01-01")["buckets"]
        == []
    )
    for query in ("timezone=Mars", "timezone=../x", "timezone=", "period=hour", "by=desk", "from=soon"):
        problem(api.get(f"{dated}/trends?{query}"), 422, "invalid_request")


@pytest.mark.parametrize("stray", ["0001-01-01", "9999-12-31", "1900-01-01"])
def test_a_stray_date_is_refused_with_the_fix(api, stray):
    model = api.train([*BRIEFS[:20], {"text": ARTICLE, "date": stray}], num_topics=2)
    assert "`from`" in problem(api.get(f"{model}/trends?period=day&timezone=America/Lima"), 422, "too_many_points")
