"""Names, merges, retrains and aliases."""

import csv
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.api.servers import problem
from tests.api.test_models import ARTICLE
from tests.api.test_transfer import exported, imported
from tests.samples import BRIEFS

WEATHER = [brief for brief in BRIEFS if brief["label"] == "weather"]
OTHERS = [brief for brief in BRIEFS if brief not in WEATHER]


def edit(api, model, topic_id, **change):
    reply = api.patch(f"{model}/topics/{topic_id}", json=change)
    assert reply.status_code == 200, reply.text
    return reply.json()


def everything(api, model):
    views = [api.read(f"{model}/{path}") for path in ("topics", "documents?limit=999", "metrics", "trends", "topics/0")]
    return [*views, api.infer(model, ARTICLE, assignments=True), api.get(f"{model}/documents.csv").text]


def test_a_thin_or_foreign_text_gets_shares_but_no_tag(api, model):
    for text, reason in [
        ("Storm.", "2 known words"),
        ("Whisk eggs, flour, sugar, butter and water; bake at home.", "fits"),
    ]:
        result = api.infer(model, text, top_k=3)
        assert (result["status"], result["topics"], len(result["theta"])) == ("ok", [], 6)
        assert reason in result["notes"][0]


def test_a_merge_shows_in_every_view_and_can_be_undone(api):
    model = api.train(BRIEFS)
    before, (economy, weather) = everything(api, model), api.infer(model, ARTICLE)["topics"]
    kept, gone, shares = economy["id"], weather["id"], [topic["share"] for topic in before[0]["items"]]
    edit(api, model, kept, label="Bad news")
    assert edit(api, model, gone, merged_into=kept)["share"] == 0

    topics, documents, metrics, trends, _, result, table = everything(api, model)
    assert topics["items"][kept]["share"] == pytest.approx(shares[kept] + shares[gone])
    assert {"storm", "inflation"} <= {word["word"] for word in api.read(f"{model}/topics/{kept}", top_n=30)["words"]}
    assert result["theta"] == before[5]["theta"]
    ((tag_id, label, weight, words),) = (tag.values() for tag in result["topics"])
    assert (tag_id, label, weight) == (kept, "Bad news", pytest.approx(economy["weight"] + weather["weight"]))
    assert set(words) & set(weather["words"])
    assert gone not in {each["topic"] for each in documents["items"] + result["assignments"]}
    count = sum(each["topic"] == kept for each in documents["items"])
    assert count >= 58
    assert [api.read(f"{model}/documents", topic=each)["total"] for each in (kept, gone)] == [count] * 2
    series = {each["id"]: each for each in trends["topics"]}
    assert gone not in series
    assert sum(point["count"] for point in series[kept]["points"]) == count
    assert (metrics["per_topic"][gone]["merged_into"], metrics["per_topic"][kept]["label"]) == (kept, "Bad news")
    assert [row["topic_label"] for row in csv.DictReader(io.StringIO(table))].count("Bad news") == count

    copy = imported(api, exported(api, model)).headers["Location"]
    assert api.read(f"{copy}/topics") == topics
    edit(api, model, gone, merged_into=None)
    edit(api, model, kept, label=None)
    assert everything(api, model) == before
    assert api.read(f"{copy}/topics") == topics


def test_hidden_topics_and_words_are_no_tags(api):
    model = api.train(BRIEFS)
    economy, weather = api.infer(model, ARTICLE)["topics"]
    word = economy["label"].split(", ")[0]
    view = edit(api, model, economy["id"], hidden_words=[word.upper(), "inflation"])
    assert len(view["words"]) == 10
    assert not {word, "inflation"} & {*view["label"].split(", "), *(each["word"] for each in view["words"])}
    assert "inflation" not in api.infer(model, ARTICLE)["topics"][0]["words"]
    assert edit(api, model, economy["id"], hidden=True)["hidden_words"] == [word.upper(), "inflation"]
    assert api.infer(model, ARTICLE)["topics"] == [weather]
    assert api.infer(model, "The central bank raised interest rates as inflation rose.")["topics"] == []
    assert economy["id"] not in [each["id"] for each in api.read(f"{model}/trends")["topics"]]
    for topic_id in range(6):
        edit(api, model, topic_id, hidden=True)
    assert api.infer(model, ARTICLE, top_k=2)["topics"] == api.read(f"{model}/trends")["topics"] == []


def test_merges_chain_but_never_circle(api):
    model = api.train(BRIEFS)
    edit(api, model, 0, merged_into=1)
    edit(api, model, 1, merged_into=2)
    assert [topic["merged_into"] for topic in api.read(f"{model}/topics")["items"]] == [2, 2, None, None, None, None]
    for source, target in [(2, 0), (3, 3), (3, 99)]:
        problem(api.patch(f"{model}/topics/{source}", json={"merged_into": target}), 422, "invalid_merge")
    for change in ({"label": " "}, {"hidden": "yes"}, {"merged_into": 2**40}, {"name": "x"}):
        problem(api.patch(f"{model}/topics/0", json=change), 422, "invalid_request")
    problem(api.patch(f"{model}/topics/9", json={}), 404, "topic_not_found")
    problem(api.patch(f"{api.train(BRIEFS, algorithm='lsa')}/topics/0", json={"merged_into": 1}), 422, "invalid_merge")
    files = exported(api, model)
    edits = json.loads(files["edits.json"])
    edits["edits"]["2"] = {"merged_into": 0}
    assert "circle" in problem(imported(api, files | {"edits.json": json.dumps(edits)}), 422, "invalid_export")


@pytest.mark.parametrize("algorithm", ["lda", "kmeans", "gmm", "nmf", "classifier"])
def test_a_retrain_keeps_ids_labels_and_edits_and_numbers_what_is_new(api, algorithm):
    corpus = api.corpus(OTHERS)
    parent = api.train(corpus, algorithm=algorithm, num_topics=5, seed=4, text={"stop_words": ["week"]})
    edit(api, parent, 2, label="Mine")
    api.send_json(f"{corpus}/documents", {"documents": WEATHER})
    first, second = (api.retrain(parent, num_topics=6, text={"min_df": 2}) for _ in range(2))
    edit(api, parent, 3, label="Renamed meanwhile")

    view, changes = api.read(first), api.read(f"{first}/changes")
    assert (view["lineage_id"], view["parent_id"]) == (api.read(parent)["lineage_id"], parent.rpartition("/")[2])
    assert (view["algorithm"], view["config"]["seed"], view["config"]["text"]["stop_words"]) == (algorithm, 4, ["week"])
    assert sorted(each["id"] for each in changes["continued"]) == list(range(5))
    assert (changes["new"], changes["ended"], changes["split"], changes["merged"]) == ([5], [], [], [])
    assert changes["kept_tags"] > 0.95
    assert api.read(f"{second}/changes")["new"] == [6]
    old, new = ({t["id"]: t["label"] for t in api.read(f"{each}/topics")["items"]} for each in (parent, first))
    assert old.items() < new.items()
    assert (new[2], new[3]) == ("Mine", "Renamed meanwhile")
    tagged = {each["id"] for each in api.read(f"{second}/documents", topic=6)["items"]}
    assert len(tagged & {brief["id"] for brief in WEATHER}) >= 27 >= len(tagged) - 7
    assert api.infer(second, WEATHER[0]["text"])["topics"][0]["id"] == 6
    problem(api.get(f"{parent}/changes"), 409, "no_parent")


def test_topics_end_merge_and_split_and_an_id_is_never_used_again(api):
    corpus = api.corpus(BRIEFS)
    six = api.train(corpus)
    five = api.retrain(six, num_topics=5)
    changes = api.read(f"{five}/changes")
    ((ended,), (merge,)) = changes["ended"], changes["merged"]
    assert ended in merge["ids"]
    assert changes["labels"][str(ended)] == api.read(f"{six}/topics/{ended}")["label"]
    before, after = (api.read(f"{each}/topics/{merge['into']}")["label"] for each in (six, five))
    assert after != before
    again = api.retrain(five, num_topics=6)
    assert api.read(f"{again}/changes")["split"] == [{"id": merge["into"], "into": [merge["into"], 6]}]

    copy = imported(api, exported(api, five)).headers["Location"]
    problem(api.post("/models", json={"parent": copy.rpartition("/")[2]}), 422, "invalid_request")
    assert api.read(api.retrain(copy, documents=BRIEFS, num_topics=6))["topic_ids"][-1] == 7


def test_fewer_topics_spare_the_named_ones_and_a_joined_one_gets_a_new_label(api):
    parent = api.train(BRIEFS)
    for topic_id in (3, 5):
        edit(api, parent, topic_id, label=f"Name {topic_id}")
    child = api.retrain(parent, num_topics=3)
    (merge,) = api.read(f"{child}/changes")["merged"]
    assert sorted(merge["ids"]) == [0, 1, 2, 4]
    for topic_id in (3, 5):
        before, after = (
            {item["id"] for item in api.read(f"{each}/documents", topic=topic_id)["items"]} for each in (parent, child)
        )
        assert len(before & after) > 0.8 * len(before | after)
    joined = api.read(f"{child}/topics/{merge['into']}")
    assert set(joined["label"].split(", ")) <= {each["word"] for each in joined["words"]}


def test_a_story_that_moves_within_an_editors_merge_keeps_its_tag(api):
    parent = api.train(BRIEFS)
    edit(api, parent, 0, merged_into=1)
    child = api.retrain(parent, num_topics=5)
    before, after = (
        [item["topic"] for item in api.read(f"{each}/documents", limit=999)["items"]] for each in (parent, child)
    )
    assert api.read(f"{child}/changes")["kept_tags"] == pytest.approx(np.mean(np.equal(before, after)), abs=0.02)


def test_a_retrain_forgets_deleted_words_and_auto_keeps_the_number(api):
    corpus = api.corpus([*BRIEFS, {"id": "leak", "text": "zebra " * 30 + "storm flood"}])
    parent = api.train(corpus, num_topics="auto")
    api.delete(f"{corpus}/documents/leak")
    child = api.retrain(parent)
    assert api.read(child)["topic_ids"] == api.read(parent)["topic_ids"]
    assert api.read(f"{child}/selection")["criterion"] == "parent"
    assert b"zebra" not in b"".join(exported(api, child).values())
    assert api.read(child)["corpus_fingerprint"] == api.read(api.train(BRIEFS))["corpus_fingerprint"]
    assert api.read(child)["corpus_fingerprint"] != api.read(parent)["corpus_fingerprint"]

    other = api.retrain(child, algorithm="kmeans", params={"restarts": 2})
    assert sorted(api.read(other)["topic_ids"]) == sorted(api.read(parent)["topic_ids"])
    detail = problem(
        api.post("/models", json={"parent": api.read(other)["id"], "params": {"alpha": 1}}), 422, "invalid_request"
    )
    assert "params.alpha" in detail


def test_lsa_axes_keep_their_ids_and_their_poles(api):
    corpus = api.corpus(BRIEFS[:179])
    parent = api.train(corpus, algorithm="lsa", num_topics=3)
    api.send_json(f"{corpus}/documents", {"documents": BRIEFS[179:]})
    child = api.retrain(parent, seed=1)
    before, after = (api.infer(each, BRIEFS[0]["text"]) for each in (parent, child))
    assert sorted(after["topic_ids"]) == [0, 1, 2]
    np.testing.assert_allclose(np.array(after["scores"])[np.argsort(after["topic_ids"])], before["scores"], atol=0.1)


@pytest.mark.parametrize(
    "request_", [{}, {"params": {"method": "em"}}, *({"algorithm": a} for a in ("kmeans", "gmm", "nmf"))]
)
def test_a_seeded_topic_follows_its_beat_and_missing_words_are_reported(api, request_):
    seeds = [{"label": "Floods", "words": ["Flood", "river", "zzyzx"]}, {"label": "Nothing", "words": ["qqq"]}]
    model = api.train(BRIEFS, num_topics=7, seed_topics=seeds, **request_)
    (floods,) = (topic for topic in api.read(f"{model}/topics")["items"] if topic["label"] in ("Floods", "Nothing"))
    assert floods["label"] == "Floods"
    assert {"flood", "river"} & {word["word"] for word in floods["words"][:3]}
    assert api.read(f"{model}/metrics")["external"]["purity"] > 0.93
    notes = " ".join(api.read(model)["notes"])
    assert "zzyzx" in notes
    assert "qqq. With none left, it has no topic" in notes
    assert api.read(f"{api.retrain(model)}/topics/{floods['id']}")["label"] == "Floods"


@pytest.mark.parametrize(
    ("change", "named"),
    [({"algorithm": "lsa"}, "cannot be steered"), ({"num_topics": 1}, "2 or more"), ({"parent": "none"}, None)],
)
def test_impossible_steering_is_refused(api, change, named):
    seeds = [{"label": label, "words": ["storm"]} for label in "ab"]
    reply = api.post("/models", json={"documents": BRIEFS, "seed_topics": seeds} | change)
    assert named in problem(reply, 422, "invalid_request") if named else problem(reply, 404, "model_not_found")


def test_an_alias_moves_under_live_traffic_and_guards_its_model(api):
    old = api.train(BRIEFS)
    new, stranger = api.retrain(old, num_topics=7), api.train(BRIEFS)
    ids = {path: path.rpartition("/")[2] for path in (old, new, stranger)}
    assert api.put("/aliases/live", json={"model_id": ids[old]}).json()["model_id"] == ids[old]
    for path in ("", "/topics", "/documents", "/metrics", "/selection", "/trends", "/emerging"):
        assert api.read(f"/models/live{path}") == api.read(old + path)
    assert api.read("/models/live")["aliases"] == ["live"]

    expected, moved = [api.infer(each, ARTICLE) for each in (old, new)], threading.Event()

    def traffic():
        answers = []
        while not moved.is_set():
            answers.append(api.infer("/models/live", ARTICLE))
        return answers

    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(traffic) for _ in range(3)]
        for turn in range(1, 30):
            view = api.put("/aliases/live", json={"model_id": ids[(old, new)[turn % 2]]}).json()
            assert api.infer("/models/live", ARTICLE) == expected[turn % 2]
        moved.set()
    assert all(answer in expected for client in clients for answer in client.result())
    assert (view["previous_model_id"], api.read("/aliases/live")) == (ids[old], view)
    assert view in api.read("/aliases")["items"]

    for path in ("/models/live", new):
        problem(api.delete(path), 409, "model_in_use")
    problem(api.put("/aliases/live", json={"model_id": ids[stranger]}), 409, "other_lineage")
    assert api.put("/aliases/live", json={"model_id": ids[stranger], "force": True}).status_code == 200
    for name in ("import", ids[old], "a b"):
        problem(api.put(f"/aliases/{name}", json={"model_id": ids[old]}), 422, "invalid_request")
    assert [api.delete(path).status_code for path in (new, "/aliases/live", stranger)] == [204] * 3
    problem(api.get("/aliases/live"), 404, "alias_not_found")
    problem(api.get("/models/live/topics"), 404, "model_not_found")


def test_a_parent_outlasts_its_retrain_and_following_does_not_wait_for_it(api):
    corpus = api.corpus(BRIEFS)
    parent = api.train(corpus)
    slow = {"parent": parent.rpartition("/")[2], "num_topics": 150, "params": {"iterations": 100_000}}
    child = "/models/" + api.send_json("/models", slow, 202)["id"]
    problem(api.delete(parent), 409, "model_in_use")
    api.add_and_wait(corpus, parent, [{"id": "new", "text": ARTICLE}])
    api.add_and_wait(corpus, parent, [ARTICLE] * 300)
    assert api.send_json(f"{child}/cancel", None)["status"] == "cancelled"
    assert api.delete(parent).status_code == 204


@pytest.mark.parametrize("algorithm", ["lda", "kmeans"])
def test_seeds_outlast_fewer_topics_and_a_new_seed_inherits_no_edits(api, algorithm):
    seeds = [{"label": "Floods", "words": ["flood"]}, {"label": "Winds", "words": ["winds", "storm"]}]
    parent = api.train(BRIEFS, algorithm=algorithm, num_topics=8, seed_topics=seeds)
    for count in (3, 2):
        assert {"Floods", "Winds"} <= {
            t["label"] for t in api.read(f"{api.retrain(parent, num_topics=count)}/topics")["items"]
        }
    edit(api, parent, api.infer(parent, "The central bank raised interest rates.")["topics"][0]["id"], hidden=True)
    child = api.retrain(parent, seed_topics=[{"label": "Prices", "words": ["inflation", "prices"]}])
    (prices,) = (topic for topic in api.read(f"{child}/topics")["items"] if topic["label"] == "Prices")
    assert prices["id"] > 7
    assert not prices["hidden"]


def test_a_retrain_that_joins_what_an_editor_merged_keeps_the_editors_topic(api):
    parent = api.train(BRIEFS, num_topics=7)
    (merge,) = api.read(f"{api.retrain(parent, num_topics=6)}/changes")["merged"]
    survivor, (other,) = merge["into"], set(merge["ids"]) - {merge["into"]}
    edit(api, parent, survivor, merged_into=other)
    edit(api, parent, other, label="Mine")
    assert api.read(f"{api.retrain(parent, num_topics=6)}/topics/{other}")["label"] == "Mine"


def test_a_retrain_by_another_algorithm_inherits_only_what_suits_it(api):
    vectors = [brief | {"vector": [len(brief["text"]), len(brief["title"]), row]} for row, brief in enumerate(BRIEFS)]
    parent = api.train(vectors, algorithm="kmeans", num_topics=4, features={"kind": "given"})
    child = api.retrain(parent, algorithm="classifier", features={"dimensions": 2})
    assert api.read(child)["config"]["features"] == {"kind": "given", "dimensions": 2}


def test_opposite_moves_of_an_alias_do_not_deadlock(api):
    parent = api.train(BRIEFS)
    ids = [path.rpartition("/")[2] for path in (parent, api.retrain(parent))]
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda turn: api.put("/aliases/contested", json={"model_id": ids[turn % 2]}), range(80))
    assert {reply.status_code for reply in replies} == {200}


def test_a_new_beat_takes_no_old_topics_place(api, model):
    child = api.retrain(model, seed_topics=[{"label": "Floods", "words": ["flood", "river"]}])
    second = api.retrain(child, seed_topics=[{"label": "Rates", "words": ["inflation", "bank"]}])
    assert [api.read(path)["num_topics"] for path in (child, second, api.retrain(second))] == [7, 8, 8]
    assert api.read(f"{child}/changes")["ended"] == []


def test_a_weak_topic_does_not_become_the_tag_because_the_main_one_is_hidden(api):
    model = api.train(BRIEFS, params={"alpha": 0.5, "optimize_priors": False})
    words = [[each["word"] for each in topic["words"]] for topic in api.read(f"{model}/topics")["items"]]
    lopsided, even = ({"tokens": words[0] * 3 + words[1][:8] * times} for times in (1, 3))
    assert [tag["id"] for tag in api.send_json(f"{model}/infer", lopsided)["topics"]] == [0, 1]
    api.patch(f"{model}/topics/0", json={"hidden": True})
    assert [[tag["id"] for tag in api.send_json(f"{model}/infer", each)["topics"]] for each in (lopsided, even)] == [
        [],
        [1],
    ]


def test_a_retrain_keeps_its_parents_name_unless_it_is_given_one(api):
    parent = api.train(BRIEFS, name="Archive")
    requests = ({}, {"name": "Week 2"}, {"name": None})
    assert [api.read(api.retrain(parent, **each))["name"] for each in requests] == ["Archive", "Week 2", None]


@pytest.mark.parametrize("algorithm", ["lda", "kmeans"])
def test_fewer_topics_come_from_an_editors_merges_and_never_from_joining_hidden_to_shown(api, algorithm):
    parent = api.train(BRIEFS, algorithm=algorithm)

    def joined():
        (merge,) = api.read(f"{api.retrain(parent, num_topics=5)}/changes")["merged"]
        return set(merge["ids"])

    closest = joined()
    api.patch(f"{parent}/topics/{min(closest)}", json={"hidden": True})
    next_closest = joined()
    assert min(closest) not in next_closest
    unlike = {min(next_closest), min(set(range(6)) - closest - next_closest)}
    api.patch(f"{parent}/topics/{max(unlike)}", json={"merged_into": min(unlike)})
    assert joined() == unlike
