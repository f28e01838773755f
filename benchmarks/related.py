"""Related stories against plain TF-IDF cosine."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.data import Article, Dataset, Row, texts_of
from benchmarks.service import running_service

_QUERIES, _RANKS = 500, 100


def measure(dataset: Dataset) -> Iterator[Row]:
    """A follow-up is stood in for by the second half of a story, whose first half is the query."""
    articles, halves = _with_halves(dataset.articles)
    ids = [article["id"] for article in articles]
    labels = {article["id"]: article.get("label") for article in articles}
    matrix = TfidfVectorizer(sublinear_tf=True, stop_words="english", min_df=2).fit_transform(texts_of(articles))

    def theirs(row: int) -> list[str]:
        cosines = (matrix @ matrix[row].T).toarray()[:, 0]
        return [ids[at] for at in np.argsort(-cosines)[: _RANKS + 1] if at != row][:_RANKS]

    with running_service() as service:
        path = service.train(service.add_corpus(articles), "auto")

        def ours(row: int) -> list[str]:
            return [
                item["id"]
                for item in service.call(f"{path}/similar", {"document_id": ids[row], "limit": _RANKS})["items"]
            ]

        whole = [row for row, name in enumerate(ids) if labels[name] and name not in halves and "#" not in name][
            :_QUERIES
        ]
        for name, search in (("Topicdesk", ours), ("TF-IDF cosine", theirs)):
            precision = np.mean(
                [[labels[each] for each in search(row)[:10]].count(labels[ids[row]]) / 10 for row in whole]
            )
            ranks = np.array(
                [[*search(row), f"{each}#2"].index(f"{each}#2") for row, each in enumerate(ids) if each in halves]
            )
            yield {
                "Corpus": dataset.name,
                "Search": name,
                "Precision at 10, by label": f"{precision:.3f}",
                "Follow-up first": f"{np.mean(ranks == 0):.0%}",
                "In the top 10": f"{np.mean(ranks < 10):.0%}",
            }


def _with_halves(articles: list[Article]) -> tuple[list[Article], set[str]]:
    """Some stories that have no copy are cut in two."""
    titles = Counter(article.get("title") for article in articles)
    result = []
    halves = set[str]()
    for row, article in enumerate(articles):
        words = re.split(r"(?<=\s)", article["text"])
        if (
            row % 8 == 0
            and len(halves) < _QUERIES
            and len(words) > 200
            and (not article.get("title") or titles[article["title"]] == 1)
        ):
            halves.add(article["id"])
            result.append(
                {"id": f"{article['id']}#2", "label": article.get("label"), "text": "".join(words[len(words) // 2 :])}
            )
            article = article | {"text": "".join(words[: len(words) // 2])}
        result.append(article)
    return result, halves
