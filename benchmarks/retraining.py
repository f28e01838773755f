"""Whether topics hold still as a corpus grows, and whether what is new is noticed."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

import numpy as np

from benchmarks.data import Dataset, Row
from benchmarks.service import running_service

ALGORITHMS = ("lda", "kmeans", "gmm", "nmf")
_WEEKLY_TOPICS = 30


def measure_sections(dataset: Dataset) -> Iterator[Row]:
    """Train without one section and a fifth of the rest. Add that fifth, then the section, and retrain."""
    labels = {article["id"]: article["label"] for article in dataset.articles}
    sections = sorted(set(labels.values()))
    with running_service() as service:
        for algorithm, section in ((each, section) for each in ALGORITHMS for section in sections):
            others = [article for article in dataset.articles if article["label"] != section]
            corpus_id = service.add_corpus([article for row, article in enumerate(others) if row % 5])
            path = service.train(corpus_id, len(sections) - 1, algorithm=algorithm)
            service.add_and_wait(corpus_id, others[::5], path)
            false_alarms = service.call(f"{path}/emerging")["total"]
            service.add_and_wait(corpus_id, [each for each in dataset.articles if each["label"] == section], path)
            groups = service.call(f"{path}/emerging")["items"]
            first = [labels[each] for each in groups[0]["document_ids"]] if groups else [None]

            child = service.train(corpus_id, len(sections), parent=path.rpartition("/")[2])
            changes = service.call(f"{child}/changes")
            tags = service.tags(child)
            before, after = (
                {(t["id"], t["label"]) for t in service.call(f"{each}/topics")["items"]} for each in (path, child)
            )
            newcomers = Counter(labels[each] for each, tag in tags.items() if tag in changes["new"])
            yield {
                "Algorithm": algorithm,
                "Left out": section,
                "Groups before it came": false_alarms,
                "First group: size, purity": f"{len(first)}, {first.count(section) / len(first):.0%}",
                "Kept id and label": len(before & after),
                "New topics, purity": f"{len(changes['new'])}, {newcomers[section] / max(1, newcomers.total()):.0%}",
            }


def measure_weeks(dataset: Dataset) -> Iterator[Row]:
    dated = sorted((article for article in dataset.articles if article.get("date")), key=lambda each: each["date"])
    weeks = [
        list(own) for _, own in groupby(dated, lambda each: datetime.fromisoformat(each["date"]).isocalendar()[:2])
    ]
    with running_service() as service:
        for algorithm in ALGORITHMS:
            corpus_id = service.add_corpus(weeks[0] + weeks[1])
            path = service.train(corpus_id, _WEEKLY_TOPICS, algorithm=algorithm)
            continued, kept = [], []
            for week in weeks[2:]:
                tags = {each: tag for each, tag in service.tags(path).items() if tag is not None}
                service.call(f"/corpora/{corpus_id}/documents", {"documents": week})
                path = service.train(corpus_id, _WEEKLY_TOPICS, parent=path.rpartition("/")[2])
                continued.append(len(service.call(f"{path}/changes")["continued"]) / _WEEKLY_TOPICS)
                now = service.tags(path)
                kept.append(np.mean([now[each] == tag for each, tag in tags.items()]))
            afresh = service.train(corpus_id, _WEEKLY_TOPICS, algorithm=algorithm)
            last, new = (service.call(f"{each}/metrics") for each in (path, afresh))
            yield {
                "Corpus": dataset.name,
                "Algorithm": algorithm,
                "Retrains": len(kept),
                "Topics that continue: worst, mean": f"{min(continued):.0%}, {np.mean(continued):.0%}",
                "Stories that keep their tag": f"{min(kept):.1%}, {np.mean(kept):.1%}",
                "V-measure: last, afresh": f"{last['external']['v_measure']:.3f}, {new['external']['v_measure']:.3f}",
                "NPMI": f"{last['coherence']['npmi']:.3f}, {new['coherence']['npmi']:.3f}",
            }


def measure_steps(dataset: Dataset) -> Iterator[Row]:
    """Two random halves should show the same shares, though one is trained on and the other folded in."""
    trained, folded = (
        [article | {"date": date} for article in dataset.articles[first::2]]
        for first, date in enumerate(("2027-01-04", "2027-01-11"))
    )
    with running_service() as service:
        for algorithm in ALGORITHMS:
            corpus_id = service.add_corpus(trained)
            path = service.train(corpus_id, 20, algorithm=algorithm)
            service.add_and_wait(corpus_id, folded, path)
            trends = service.call(f"{path}/trends")
            shares, lowers, uppers = (
                np.array([[point[name] for point in topic["points"]] for topic in trends["topics"]])
                for name in ("share", "lower", "upper")
            )
            steps = (shares[:, 1] - shares[:, 0]) / np.linalg.norm((uppers - lowers) / 3.92, axis=1)
            yield {
                "Corpus": dataset.name,
                "Algorithm": algorithm,
                "Standard errors apart: RMS, most": f"{np.sqrt(np.mean(steps**2)):.2f}, {np.abs(steps).max():.1f}",
                "Called rising or fading, of 20": len(trends["rising"] + trends["fading"]),
            }
