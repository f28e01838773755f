"""The rules that turn a form, as written, into a term or into nothing."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from core.text.clean import HAN, is_chinese_noun, segmented, without_addresses
from core.text.languages import MOST_LANGUAGES
from core.text.options import Words
from core.text.scan import PLACEHOLDER, SHOUTED, Characters, Scanner

ALWAYS = 0xFF
"""A mask of languages, one bit each, for a form that is dropped in all of them."""

# News whose lower case is a stop word somewhere. It keeps its capitals, to be told apart.
_RESCUED = frozenset({"US", "WHO", "IT", "IS", "UN", "EU", "MIT", "MAS", "May", "São"})
_RESPELLED = str.maketrans(
    {
        **dict.fromkeys("\u2019\u02bc\u00b4", "'"),
        **dict.fromkeys("\u2010\u2011", "-"),
        **dict.fromkeys("\u00ad\u200c\u200d."),
        "\u0130": "I",
    }
)
_RESPELLED_LETTERS = frozenset(map(chr, _RESPELLED))
_ELISION = re.compile(r"(?:[cdjlmnst]|\w*qu|(?:a|da|de|ne|su)ll|un)'(?=[^\W\d])", re.IGNORECASE)
# 2024, 3rd, 10bn and 90s, but not 5G, 3D, 4K or the 49ers.
_QUANTITY = re.compile(r"(?![2-8][gdk]$|\d+ers$)\d[\d_]*(?:[^\W\d]{0,3}|\w\d+)")
_ESTADOS_UNIDOS = re.compile(r"EE\.?\s?UU")
_LONGEST_WORD = 64
_PLAIN = re.compile(f"[a-z][a-z0-9]{{1,{_LONGEST_WORD - 1}}}|[\u4e00-\u9fff]{{2,{_LONGEST_WORD}}}")


def spelling(form: str) -> str:
    """One spelling for what differs only in encoding, a possessive or an elided article. Case is kept."""
    if form.isalnum() and (
        form.isascii() or (unicodedata.is_normalized("NFKC", form) and _RESPELLED_LETTERS.isdisjoint(form))
    ):
        return form
    form = unicodedata.normalize("NFKC", form.translate(_RESPELLED)).replace(" ", "")
    if "'" in form:
        elision = _ELISION.match(form)
        form = form[elision.end() :] if elision and form[elision.end() :] not in ("s", "S") else form
        form = form.removesuffix("'s").removesuffix("'S")
    return form


@dataclass
class Lexicon:
    stop_lists: Annotated[dict[str, list[str]], Field(min_length=1, max_length=MOST_LANGUAGES)]
    """By language, the corpus's main one first."""
    stop_words: Words = field(default_factory=list)
    keep_words: Words = field(default_factory=list)
    lemmatize: bool = False

    def __post_init__(self) -> None:
        self._stopped_in: dict[str, int] = {}
        for position, words in enumerate(self.stop_lists.values()):
            for word in words:
                self._stopped_in[word] = self._stopped_in.get(word, 0) | 1 << position
        # A caller's entry of several forms ("Bank of England", "C++") is found in the text before it is cut up.
        self._dropped, dropped_runs = _split_entries(self.stop_words)
        dropped_runs += [word for word in self._stopped_in if " " in word]
        self._kept, self._kept_runs = _split_entries(self.keep_words)
        self._listed = {*self._stopped_in, *self._dropped}
        self._replacements = {_squeezed(run): " . " for run in dropped_runs}
        self._replacements |= {_squeezed(run): f" {PLACEHOLDER}{at} " for at, run in enumerate(self._kept_runs)}
        runs = sorted(dropped_runs + self._kept_runs, key=len, reverse=True)
        self._runs = re.compile(rf"(?<!\w)(?:{'|'.join(map(_run_pattern, runs))})(?!\w)", re.I) if runs else None

    def is_kept(self, term: str) -> bool:
        return term.lower() in self._kept or term in self._kept_runs

    def prepare(self, text: str) -> str:
        """Visible text, made ready for `scan`."""
        if "UU" in text:
            text = _ESTADOS_UNIDOS.sub("EEUU", text)
        text = segmented(without_addresses(text.replace(PLACEHOLDER, " ")))
        if self._runs is None:
            return text
        return self._runs.sub(lambda run: self._replacements.get(_squeezed(run[0]), run[0]), text)

    def read_all(self, forms: str) -> tuple[list[str], list[int]]:
        """`read` for each of the forms between spaces. Most are plain words, with only their case to fold."""
        terms = forms.lower().split(" ")[:-1]
        masks = [0] * forms.count(" ")
        is_plain = _PLAIN.fullmatch
        listed = self._listed
        written = forms.split(" ")
        for at, term in enumerate(terms):
            if self.lemmatize or term in listed or not is_plain(term):
                terms[at], masks[at] = self.read(written[at])
        return terms, masks

    def read(self, form: str) -> tuple[str, int]:
        """A form's term, and the mask of languages in which it is dropped."""
        written = form.removeprefix(SHOUTED)
        if written.startswith(PLACEHOLDER):
            return self._kept_runs[int(written[1:])], 0
        spelled = spelling(written)
        term = spelled.lower()
        if term in self._kept:
            return term, 0
        if term in self._dropped or not _is_word(term):
            return term, ALWAYS
        if stopped_in := self._stopped_in.get(term, 0):
            is_news = spelled in _RESCUED and (written is form or spelled == "US" or "." in written)
            return (spelled, 0) if is_news else (term, stopped_in)
        if self.lemmatize:
            term = _lemma(spelled, tuple(self.stop_lists))
        return term, ALWAYS if term in self._dropped else 0


def _is_word(term: str) -> bool:
    if len(term) == 1:  # Of single characters, only Chinese nouns carry a subject.
        return bool(HAN.match(term)) and is_chinese_noun(term)
    if term.isalpha():
        return len(term) <= _LONGEST_WORD
    return len(term) <= _LONGEST_WORD and any(map(str.isalpha, term)) and not _QUANTITY.fullmatch(term)


def _lemma(word: str, languages: tuple[str, ...]) -> str:
    # Imported here because few models ask for it, and it is slow to load.
    import simplemma
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    known = tuple(language for language in languages if language in SUPPORTED_LANGUAGES)
    return (simplemma.lemmatize(word, known) if known else word).lower()


def _split_entries(entries: list[str]) -> tuple[set[str], list[str]]:
    """Entries that are one form, as terms, and the others."""
    entries = [" ".join(entry.lower().split()) for entry in entries if entry.strip()]
    if not entries:
        return set(), []
    forms = set(Scanner().scan(Characters.of([segmented(entry) for entry in entries])).new_forms.split())
    single = {spelling(entry) for entry in entries if entry in forms}
    return single, [entry for entry in entries if entry not in forms or HAN.search(entry)]


def _squeezed(run: str) -> str:
    return re.sub(r"[\s-]", "", run.translate(_RESPELLED).lower())


def _run_pattern(run: str) -> str:
    """Matches the run however it was wrapped, hyphenated or segmented."""
    pieces = re.split(r"[\s-]+", HAN.sub(lambda han: f" {' '.join(han[0])} ", run).strip())
    return r"[\s-]*".join(re.escape(piece).replace("'", "['\u2019]") for piece in pieces if piece) or re.escape(run)
