"""A labelled corpus as it is, and with 200 edited copies of one story and a footer on every second article."""

import random
from collections.abc import Iterator

from benchmarks.data import Article, Dataset, Row
from benchmarks.service import running_service

FOOTER = (
    "Subscribe to the Gazette newsletter for exclusive puzzles, crosswords and podcasts. Copyright Gazette Syndicate."
    " All rights reserved. Redistribution without written consent is prohibited."
)
COPIES, EDITED_SHARE = 200, 0.05


def measure(dataset: Dataset) -> Iterator[Row]:
    story = sorted(dataset.articles, key=lambda article: len(article["text"]))[len(dataset.articles) // 2]
    dirty = dataset.articles + [_edited(story, seed) for seed in range(COPIES)]
    dirty = [each | {"text": f"{each['text']}\n\n{FOOTER}"} if row % 2 else each for row, each in enumerate(dirty)]
    with running_service() as service:
        for name, articles, deduplicate in (
            ("clean", dataset.articles, True),
            ("dirty", dirty, True),
            ("dirty", dirty, False),
        ):
            corpus_id = service.add_corpus(articles)
            paths = [
                service.train(corpus_id, dataset.natural_topics, seed=seed, text={"deduplicate": deduplicate})
                for seed in range(3)
            ]
            scores = [service.call(f"{path}/metrics")["external"]["v_measure"] for path in paths]
            words = {word["word"] for topic in service.call(f"{paths[0]}/topics")["items"] for word in topic["words"]}
            groups = service.call(f"/corpora/{corpus_id}/report")["near_duplicate_groups"]
            yield {
                "Corpus": f"{dataset.name}, {name}",
                "`deduplicate`": deduplicate,
                "V-measure, 3 seeds": ", ".join(f"{score:.3f}" for score in scores),
                "Footer words among top words": sum(word in FOOTER.lower() for word in words if len(word) > 6),
                "Largest group of copies": groups[0]["num_documents"] if groups else 0,
            }


def _edited(story: Article, seed: int) -> Article:
    """Without a label, so that the same documents are scored in every run."""
    chance = random.Random(seed)
    words = story["text"].split(" ")
    text = " ".join(chance.choice(words) if chance.random() < EDITED_SHARE else word for word in words)
    return {"title": story.get("title"), "text": text}
