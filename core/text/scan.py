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

from core.arrays import Ints, offsets_of
from core.jit import inline, kernel
from core.simd import Pointer, pointer

PAUSE, FULL_STOP, NEW_LINE = range(3)
"""The numbers of three forms that stand for punctuation, a sentence's end and the start of a paragraph."""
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
class Scan:
    forms: list[str]
    tokens: NDArray[np.int32]
    """Positions in `forms`."""
    offsets: NDArray[np.int64]


@cache
def _character_classes() -> NDArray[np.uint8]:
    classes = np.zeros(0x110000, np.uint8)
    assigned = np.arange(0x40000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for character_class, pattern in _CLASS_PATTERNS.items():
        for run in regex.finditer(f"{pattern}+", assigned):
            classes[run.start() : run.end()] = character_class
    return classes


def scan(texts: Sequence[str]) -> Scan:
    # The spaces let the kernel look three characters past the end of a text.
    characters = np.frombuffer("   ".join([*texts, ""]).encode("utf-32-le", "surrogatepass"), np.uint32)
    starts = offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 3)
    most_forms = len(characters) // 2 + 3
    slots = np.zeros(1 << most_forms.bit_length(), np.int32)
    spellings, form_starts = np.empty(2 * len(characters) + 2, np.uint32), np.empty(most_forms + 2, np.int32)
    tokens, offsets = np.empty(len(characters), np.int32), np.zeros_like(starts)
    used = _scan(characters, starts, _character_classes(), slots, spellings, form_starts, tokens, offsets)
    forms = ["", "", "", *str(spellings[:used].data, "utf-32-le").split(" ")[:-1]]
    return Scan(forms, tokens[: offsets[-1]], offsets)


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
    after_initial = at >= 2 and classes[text[at - 1]] == _UPPER and classes[text[at - 2]] < _DIGIT
    return bool(classes[text[at + 1]] != _DIGIT and not after_initial)


@inline
def _form_end(text: Pointer, classes: Pointer, start: int) -> int:
    at = start + 1
    while True:
        while classes[text[at]] >= _DIGIT:
            at += 1
        kind = classes[text[at]]
        if kind < _HYPHEN or classes[text[at + 1]] < _DIGIT:
            return at
        after_letter, before_letter = classes[text[at - 1]] >= _UPPER, classes[text[at + 1]] >= _UPPER
        after_initial = after_letter and (at == start + 1 or classes[text[at - 2]] == _DOT)
        if kind == _HYPHEN:  # COVID-19, e-mail
            joins = after_initial or (after_letter and not before_letter)
        elif kind == _DOT:  # U.S.
            joins = after_initial and before_letter and classes[text[at + 2]] < _DIGIT
        else:  # don't, AT&T
            joins = True
        if not joins:
            return at
        at += 1


@kernel
def _scan(
    characters: Ints,
    starts: Ints,
    character_classes: Ints,
    hash_slots: Ints,
    form_spellings: Ints,
    form_starts: Ints,
    out: Ints,
    offsets: Ints,
) -> int:
    """Returns the length of `form_spellings`, in which a space follows each distinct form."""
    text, classes, tokens = pointer(characters), pointer(character_classes), pointer(out)
    slots, spellings, spelled_at = pointer(hash_slots), pointer(form_spellings), pointer(form_starts)
    slot_mask, count, forms, used = len(hash_slots) - 1, 0, NEW_LINE + 1, 0
    for document in range(len(starts) - 1):
        at, stop = starts[document], starts[document + 1]
        shouted, line_start = _is_shouted(text, classes, at, stop), at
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
                    shouted, line_start = _is_shouted(text, classes, at, stop), at
                elif kind != _SPACE and not (kind == _HYPHEN and classes[text[at]] >= _DIGIT):
                    tokens[count] = FULL_STOP if _ends_sentence(text, classes, at - 1) else PAUSE
                    count += 1
                continue

            # Spell the form out as if it were new, then look for it among the earlier ones.
            end = _form_end(text, classes, at)
            spellings[used] = ord(SHOUTED)
            length, digest = int(shouted), np.uint64(0)
            for place in range(at, end):
                spellings[used + length] = text[place]
                digest = (digest + text[place]) * np.uint64(0x9E3779B97F4A7C15)
                length += 1
            spellings[used + length] = ord(" ")
            slot = np.int64(digest >> np.uint64(33)) & slot_mask
            while slots[slot]:
                other, same = spelled_at[slots[slot]], 0
                while same <= length and spellings[other + same] == spellings[used + same]:
                    same += 1
                if same > length:
                    break
                slot = (slot + 1) & slot_mask
            if not slots[slot]:
                slots[slot], spelled_at[forms] = forms, used
                forms, used = forms + 1, used + length + 1
            tokens[count] = slots[slot]
            count, at = count + 1, end
        offsets[document + 1] = count
    return used
