"""Numbers that are shortened by a word or a letter, as in "1.2k" and "3 Mio."."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import accumulate

from ilpwrap.vocabulary.digits import plain_digits
from ilpwrap.vocabulary.locales import with_english
from ilpwrap.vocabulary.numbers import NUMBER, NUMBER_FORMATS, read_number, significant_digits

LONGEST_WORD = 40  # characters, of a multiplier or of a currency's name
# Such a wide range is slow to compile, so that is left until it is used.
_PIECE = r"(?s)[^\W\d_\u2e80-\U0010ffff]+|."  # a word, or any other character


def read_short_number(text: str, format: str, locale: str) -> Decimal | None:
    """Return the one number in the text, times its multiplier if it has one."""
    plain = plain_digits(text)
    if not (number := re.search(NUMBER, plain)):
        return None
    end, zeros = multiplier_at(plain, number.end(), locale)
    value = read_number(plain[: number.end()] + plain[end:] if zeros else text, format)
    return scaled(value, zeros) if value is not None and zeros else value


def scaled(value: Decimal, zeros: int) -> Decimal:
    return Decimal(f"{value.scaleb(zeros):f}")


def find_short_numbers(
    text: str, value: Decimal, locale: str
) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Yield each span that is the value with a multiplier, and the formats under which it is."""
    plain = plain_digits(text)
    for number in re.finditer(NUMBER, plain):
        if significant_digits(number[0]) != significant_digits(str(value)):
            continue
        end, zeros = multiplier_at(plain, number.end(), locale)
        start = number.start() - (value < 0 and plain[: number.start()].endswith("-"))
        formats = tuple(
            format
            for format in NUMBER_FORMATS
            if zeros and read_short_number(plain[start:end], format, locale) == value
        )
        if formats:
            yield start, end, formats


def multiplier_at(plain: str, index: int, locale: str) -> tuple[int, int]:
    """Return where the multiplier after a number ends, and its zeros. With none, they are 0."""
    is_spaced = plain[index : index + 1] == " "
    start = index + is_spaced
    if not plain[start : start + 1].isalpha():
        return index, 0
    for word in words_at(plain, start):
        # "5 m" is five metres, and "5 t" five tonnes, except where thousands are written so.
        is_unit = is_spaced and word in ("m", "t") and f" {word}" not in multipliers_of(locale)
        if not is_unit and (zeros := multipliers_of(locale).get(word.casefold())):
            return start + len(word), zeros
    return index, 0


def words_at(text: str, start: int) -> list[str]:
    """Return each stretch from `start` that ends no word in its middle, the longest first."""
    pieces = re.findall(_PIECE, text[start : start + LONGEST_WORD])
    return list(accumulate(pieces))[::-1]


def is_within_word(text: str, index: int) -> bool:
    """Return whether letters stand on both sides. Chinese and Japanese do not part their words."""
    return 0 < index < len(text) and re.fullmatch(_PIECE, text[index - 1 : index + 1]) is not None


@cache
def multipliers_of(name: str) -> dict[str, int]:
    """Return the zeros that each word stands for, by the word in lower case, bare and spaced."""
    multipliers: dict[str, int] = {}
    for locale in with_english(name):
        for by_plural in locale.compact_decimal_formats.values():
            for patterns in by_plural.values():
                for size, form in patterns.items():
                    pattern = plain_digits(form.pattern).replace("'", "").partition(";")[0]
                    if (parts := re.fullmatch(r"(0+)(\D+)", pattern.strip())) is None:
                        continue
                    zeros, word = len(size) - len(parts[1]), parts[2].casefold()
                    spellings = (word, word.strip(), word.strip().removesuffix("."))
                    multipliers |= dict.fromkeys(spellings, zeros)
    return multipliers
