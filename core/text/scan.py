"""Cut text into forms: words exactly as they were written.

The kernel numbers each distinct form, so that every rule about language, in `lexicon.py`, is plain
Python that runs once for each distinct form and not once for each token.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex
from numpy.typing import NDArray

from core.compute.arrays import Ints, offsets_of
from core.compute.jit import inline, kernel
from core.compute.simd import Pointer, pointer

PAUSE, FULL_STOP, NEW_LINE = range(3)
"""The numbers of three forms that stand for punctuation, a sentence's end and the start of a paragraph."""
FIRST_FORM = 3
SHOUTED = "!"
"""Put before a form from a line all in capitals, where IT and WHO are probably not acronyms."""
PLACEHOLDER = "\ufdd0"
"""A code point that Unicode sets aside for a program's own use. It is scanned as a letter."""

_SHORTEST_WRAPPED_LINE = 40

_OTHER, _STOP, _SPACE, _LINE_END, _HYPHEN, _JOINER, _DOT, _DIGIT, _UPPER, _LOWER = range(10)
_CLASS_PATTERNS = {
    _STOP: r"[!?|\u3002\uff01\uff1f\u0964]",
    _SPACE: r"[\s\u200b\ufeff]",
    _LINE_END: r"[\n\u2028\u2029]",
    _HYPHEN: r"[-\u2010\u2011\uff0d]",
    _DOT: r"\.",
    _DIGIT: r"[\p{Nd}\u2080-\u2089\p{Mn}\p{Mc}\u00ad\u200c\u200d]",  # Marks, like digits, have no case.
    _LOWER: rf"[\p{{L}}{PLACEHOLDER}]",
    _UPPER: r"\p{Lu}",
    _JOINER: r"['\u2019\u02bc\u00b4&_\u00b7]",
    _OTHER: r"[\ufe00-\ufe0f]",  # These marks select an emoji's style.
}


@dataclass(frozen=True)
class Characters:
    """Texts as code points, with three spaces after each, so that the kernel can look past a text's end."""

    points: NDArray[np.uint32]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Characters:
        points = np.frombuffer("   ".join([*texts, ""]).encode("utf-32-le", "surrogatepass"), np.uint32)
        return cls(points, offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 3))


@dataclass(frozen=True)
class Scan:
    new_forms: str
    """Those that the scanner had not met, in the order of their numbers, each with a space after it."""
    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]


class Scanner:
    """It numbers forms across all the texts that it is given. One thread at a time may use it."""

    def __init__(self) -> None:
        self.num_forms, self.num_characters = FIRST_FORM, 0
        self._slots = np.zeros((1, 2), np.int64)
        self._spellings = np.empty(0, np.uint32)

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + self._spellings.nbytes

    def scan(self, text: Characters) -> Scan:
        size, known = len(text.points), self.num_characters
        self._make_room(size)
        tokens = np.empty(size, np.int32)
        offsets = np.zeros_like(text.starts)
        table = (self._slots, self._spellings, self.num_forms, known)
        self.num_forms, self.num_characters = _scan(
            text.points, text.starts, _character_classes(), *table, tokens, offsets
        )
        return Scan(
            str(self._spellings[known : self.num_characters].data, "utf-32-le"), tokens[: offsets[-1]].copy(), offsets
        )

    def _make_room(self, size: int) -> None:
        """For a text in which every form is new."""
        if (needed := self.num_characters + 2 * size + 2) > len(self._spellings):
            known = self._spellings[: self.num_characters]
            self._spellings = np.empty(2 * needed, np.uint32)
            self._spellings[: len(known)] = known
        if (needed := 2 * self.num_forms + size // 2) > len(self._slots):
            filled = self._slots[self._slots[:, 0] != 0]
            self._slots = np.zeros((1 << needed.bit_length(), 2), np.int64)
            _refile(filled, self._slots)


@cache
def _character_classes() -> NDArray[np.uint8]:
    classes = np.zeros(0x110000, np.uint8)
    assigned = np.arange(0x40000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for character_class, pattern in _CLASS_PATTERNS.items():
        for run in regex.finditer(f"{pattern}+", assigned):
            classes[run.start() : run.end()] = character_class
    return classes


@inline
def _is_shouted(text: Pointer, classes: Pointer, at: int, stop: int) -> bool:
    """Whether the line that starts here has several words, and no letter but capitals."""
    words, before = 0, _SPACE
    while at < stop and classes[text[at]] != _LINE_END:
        kind = classes[text[at]]
        if kind == _LOWER:
            return False
        words += kind == _UPPER and before == _SPACE
        at, before = at + 1, kind
    return words >= 3


@inline
def _ends_sentence(text: Pointer, classes: Pointer, at: int) -> bool:
    """Not the dots of 3.5 and U.S."""
    if classes[text[at]] != _DOT:
        return bool(classes[text[at]] == _STOP)
    after_initial = at >= 1 and classes[text[at - 1]] == _UPPER and (at == 1 or classes[text[at - 2]] < _DIGIT)
    return bool(classes[text[at + 1]] != _DIGIT and not after_initial)


@inline
def _read_form(text: Pointer, classes: Pointer, start: int, key: int) -> tuple[int, int, int]:
    """Where it ends, `key` with its characters shifted in by seven bits each, and all the bits that they use."""
    at, bits = start, 0
    while True:
        while True:
            key, bits, at = key << 7 ^ text[at], bits | text[at], at + 1
            if classes[text[at]] < _DIGIT:
                break
        kind = classes[text[at]]
        if kind < _HYPHEN or classes[text[at + 1]] < _DIGIT:
            return at, key, bits
        after_letter, before_letter = classes[text[at - 1]] >= _UPPER, classes[text[at + 1]] >= _UPPER
        after_initial = after_letter and (at == start + 1 or classes[text[at - 2]] == _DOT)
        if kind == _HYPHEN:  # COVID-19, e-mail
            joins = after_initial or (after_letter and not before_letter)
        elif kind == _DOT:  # U.S.
            joins = after_initial and before_letter and classes[text[at + 2]] < _DIGIT
        else:  # don't, AT&T
            joins = True
        if not joins:
            return at, key, bits


@inline
def _spell(text: Pointer, start: int, end: int, shouted: bool, spellings: Pointer, at: int) -> int:
    """Write a form out, and return where the next one goes."""
    spellings[at] = ord(SHOUTED)
    at += shouted
    for place in range(start, end):
        spellings[at + place - start] = text[place]
    spellings[at + end - start] = ord(" ")
    return at + end - start + 1


@inline
def _is_same(spellings: Pointer, one: int, other: int) -> bool:
    while spellings[one] == spellings[other] != ord(" "):
        one, other = one + 1, other + 1
    return bool(spellings[one] == spellings[other])


@inline
def _first_slot(key: int, num_slots: int) -> int:
    return int(np.int64(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32))) & num_slots - 1


@kernel
def _refile(filled: Ints, slots: Ints) -> None:
    for entry in range(len(filled)):
        slot = _first_slot(filled[entry, 0], len(slots))
        while slots[slot, 0]:
            slot = (slot + 1) & len(slots) - 1
        slots[slot, 0], slots[slot, 1] = filled[entry, 0], filled[entry, 1]


@kernel
def _scan(
    characters: Ints,
    starts: Ints,
    character_classes: Ints,
    slots: Ints,
    form_spellings: Ints,
    forms: int,
    used: int,
    out: Ints,
    offsets: Ints,
) -> tuple[int, int]:
    """A slot holds a form's key, and where it is spelled above its number. Returns `forms` and `used` as they now are.

    Most forms are short and ASCII, and are their own key. The key of any other is a hash, and is below zero.
    """
    text, classes, tokens = pointer(characters), pointer(character_classes), pointer(out)
    spellings, count = pointer(form_spellings), 0
    for document in range(len(starts) - 1):
        at, stop = starts[document], starts[document + 1]
        shouted = _is_shouted(text, classes, at, stop)
        line_start = at
        tokens[count] = NEW_LINE
        count += 1
        while at < stop:
            kind = classes[text[at]]
            if kind < _DIGIT:
                at += 1
                if kind == _LINE_END:
                    # The end of a long line may be mere wrapping, unless it follows a full stop.
                    if at - line_start < _SHORTEST_WRAPPED_LINE or tokens[count - 1] == FULL_STOP:
                        tokens[count] = NEW_LINE
                        count += 1
                    shouted = _is_shouted(text, classes, at, stop)
                    line_start = at
                elif kind != _SPACE and not (kind == _HYPHEN and classes[text[at]] >= _DIGIT):
                    tokens[count] = FULL_STOP if _ends_sentence(text, classes, at - 1) else PAUSE
                    count += 1
                continue

            end, key, bits = _read_form(text, classes, at, shouted * ord(SHOUTED))
            if bits >= 128 or end - at + shouted > 9:
                key = 0
                for place in range(used, _spell(text, at, end, shouted, spellings, used)):
                    key = (key ^ key >> 29 ^ spellings[place]) * 0x5851F42D4C957F2D
                key |= -(2**63)
            slot = _first_slot(key, len(slots))
            while slots[slot, 0]:
                if slots[slot, 0] == key and (key > 0 or _is_same(spellings, slots[slot, 1] >> 28, used)):
                    break
                slot = (slot + 1) & len(slots) - 1
            if not slots[slot, 0]:
                slots[slot, 0], slots[slot, 1] = key, used << 28 | forms
                forms = forms + 1
                used = _spell(text, at, end, shouted, spellings, used)
            tokens[count] = slots[slot, 1] & (1 << 28) - 1
            count, at = count + 1, end + (text[end] == ord(" "))
        offsets[document + 1] = count
    return forms, used
