"""Which languages a corpus is in, and their stop lists."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import stopwordsiso
from py3langid.langid import MODEL_FILE, LanguageIdentifier

MOST_LANGUAGES = 8
_OWN_LISTS = {path.stem: path for path in (Path(__file__).parent / "stop_lists").glob("*.txt")}
LANGUAGES = frozenset(_OWN_LISTS) | frozenset(stopwordsiso.langs())
"""ISO 639-1 codes of the languages that have a stop list."""

_SAMPLE_CHARACTERS = 240
_CONFIDENT = 0.6
_DIALECTS = {"wuu": "zh", "yue": "zh", "pcm": "en"}


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def language_of(text: str) -> str | None:
    """None when the text is too short or too mixed to tell."""
    start = max(0, (len(text) - _SAMPLE_CHARACTERS) // 2)  # The middle is clear of bylines and footers.
    language, confidence = _identifier().classify(text[start : start + _SAMPLE_CHARACTERS].lower())
    return _DIALECTS.get(language, language) if confidence >= _CONFIDENT else None


def detect_languages(texts: Sequence[str]) -> list[str]:
    """The languages of a sample that have a stop list, commonest first. English when none can be told."""
    votes = Counter(map(language_of, texts))
    if votes[None] > len(texts) / 2:  # Headlines say too little one by one.
        votes[language_of(" ".join(texts))] += votes[None]
    found = [name for name, count in votes.most_common() if name in LANGUAGES and count >= len(texts) / 100]
    return [name for name in found[:MOST_LANGUAGES] if name] or ["en"]


@cache
def stop_list(language: str) -> frozenset[str]:
    """A language's list, with the foreign words that turn up in its news and cannot be mistaken for its own."""
    words = _listed(language)
    in_latin_script = sum(max(word) < "\u0250" for word in words) > len(words) / 2
    return words | _listed("zh") | ({"the", "of", "and"} if in_latin_script else _listed("en"))


def _listed(language: str) -> frozenset[str]:
    if language not in _OWN_LISTS:
        return frozenset(word for word in stopwordsiso.stopwords(language) if word and " " not in word)
    lines = _OWN_LISTS[language].read_text(encoding="utf-8").splitlines()
    return frozenset(word.replace("+", " ") for line in lines if not line.startswith("#") for word in line.split())
