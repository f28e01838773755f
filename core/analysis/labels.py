"""Short names for topics, no two alike."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from core.topics import LEADING_WORDS, Topics

_WORDS, _RELEVANCE, _MOST_CHARACTERS = 3, 0.6, 40
_STEM_LETTERS = 4
_STILL_LEADING = 3 * LEADING_WORDS


def name_topics(
    topics: Topics, vocabulary: Sequence[str], ids: Sequence[int], given: Sequence[str | None]
) -> list[str]:
    """Those that have no `given` name get one."""
    taken = {_unordered(name) for name in given if name}
    names = []
    for topic, (topic_id, name) in enumerate(zip(ids, given, strict=True)):
        offers = (offer for offer in word_names(topics, vocabulary, topic) if _unordered(offer) not in taken)
        names.append(name or next(offers, f"Topic {topic_id}"))
        taken.add(_unordered(names[-1]))
    return names


def word_names(topics: Topics, vocabulary: Sequence[str], topic: int, barred: Collection[str] = ()) -> Iterator[str]:
    """Best first: leading words that are most the topic's own. An axis is named by both its poles."""

    def words_at(pole: int) -> list[str]:
        leading = set(topics.top_words(topic, LEADING_WORDS + len(barred), pole=pole).tolist())
        ranked = topics.top_words(topic, 20 * LEADING_WORDS + len(barred), _RELEVANCE, pole).tolist()
        words = (vocabulary[word] for word in ranked if word in leading)
        return list(_unlike(word for word in words if word.casefold() not in barred))

    words = words_at(1)
    opposite = [] if topics.weights is topics.phi else words_at(-1)[: _WORDS - 1]
    count = _WORDS - 1 if opposite or len(", ".join(words[:_WORDS])) > _MOST_CHARACTERS else _WORDS
    for last in islice(words, min(count, len(words) or 1) - 1, None):
        name = ", ".join(dict.fromkeys([*words[: count - 1], last]))
        yield f"{name} vs {', '.join(opposite)}" if opposite else name


def lasting_labels(topics: Topics, vocabulary: Sequence[str], labels: Sequence[str | None]) -> list[str | None]:
    """Of automatic labels from an earlier fit, those that still describe their topics.

    None outlives one of its words, which may have gone with a document that was taken down.
    """
    known = set(vocabulary)

    def lasts(label: str, topic: int) -> bool:
        words = label_words(label)
        tops = (topics.top_words(topic, _STILL_LEADING, pole=pole) for pole in (1, -1))
        leading = {vocabulary[word] for top in tops for word in top}
        return _count_among(words, known) == len(words) and 2 * _count_among(words, leading) >= len(words)

    return [label if label and lasts(label, topic) else None for topic, label in enumerate(labels)]


def label_words(label: str) -> list[str]:
    return label.replace(" vs ", ", ").split(", ")


def _count_among(words: list[str], among: set[str]) -> int:
    """A phrase also counts if each of its words is there."""
    return sum(word in among or among.issuperset(word.split()) for word in words)


def _unlike(words: Iterator[str]) -> Iterator[str]:
    """Without "awards" after "award", or "minister" after "prime minister"."""
    seen: list[str] = []
    for word in words:
        if not any(_share_a_stem(part, other) for part in word.casefold().split() for other in seen):
            seen += word.casefold().split()
            yield word


def _share_a_stem(one: str, other: str) -> bool:
    stem = max(_STEM_LETTERS, min(len(one), len(other)) - 1)
    return one == other or (one[:stem] == other[:stem] and (one + other).isalpha())


def _unordered(name: str) -> frozenset[str]:
    return frozenset(name.casefold().split(", "))
