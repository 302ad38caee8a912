"""Typed readings: a number or a date out of a page's text.

`read_*` runs in a wrapper, under a recorded format, and gives None rather than guess. `find_*`
runs in the learner, and says under which formats a text means a label's value.

Exported scrapers embed what they use of this module.
"""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache

# A format is named by a sample, the likeliest first: its whole part and its decimal mark.
NUMBER_FORMATS = {
    "1,234.5": (r"[1-9]\d{0,2}(?:,\d{3})+|\d*", "."),
    "1.234,5": (r"[1-9]\d{0,2}(?:\.\d{3})+|\d*", ","),
    "1 234,5": (r"[1-9]\d{0,2}(?: \d{3})+|\d*", ","),
    "1 234.5": (r"[1-9]\d{0,2}(?: \d{3})+|\d*", "."),
    "1'234.5": (r"[1-9]\d{0,2}(?:'\d{3})+|\d*", "."),
    "1'234,5": (r"[1-9]\d{0,2}(?:'\d{3})+|\d*", ","),
    "1,23,456.7": (r"[1-9]\d?(?:,\d\d)*,\d{3}|\d*", "."),
    "1234.5": (r"\d*", "."),
}
DATE_ORDERS = ("dmy", "mdy", "ymd")
# The languages whose month names `find_dates` tries. `read_date` takes any that Babel knows.
DATE_LANGUAGES = (
    *("en", "es", "de", "fr", "ru", "pt", "it", "nl", "pl", "tr", "id", "cs", "uk", "sv", "da"),
    *("nb", "fi", "hu", "ro", "el", "bg", "sk", "hr", "sl", "ca", "ar", "he", "hi"),
)

_DIGIT = re.compile(r"\d")
_CURRENCY = r"[$¢£¤¥֏؋৳฿៛\u20a0-\u20c0﷼＄￠￡￥￦]"
_NUMBER = (
    r"(?:(?<![\w.,])(?<![BS]/|රු)[.,](?=\d))?"
    r"(?:\d{1,3}(?: \d{3})+(?!\d)|\d+)(?:[.,']\d+)*(?:[eE][-+]?\d{1,2}(?!\d))?"
)
# Currencies that are written in letters, mostly from CLDR. Babel would take a second to list them.
_CURRENCY_WORDS = (
    "Afl|Ar|B/|Bds$|Br|Bs|Bs.S|CF|CFPF|Cf|Cg|D|DA|DT|Db|Dkr|E|Esc|F|F CFA|FB|FBu|FC|FCFA|"
    "FCFP|FG|Fdj|Fr|Ft|G|Gs|Ikr|K|KM|Kg|Ksh|Kz|Kč|Kčs|L|LS|Le|Lekë|Ls|M|MK|MTn|NAf|Nfk|"
    "Nkr|Nu|P|Q|R|RF|RM|Rf|Rp|Rs|S|S/|SFr|SR|TL|TSh|UM|UP|USh|VT|Vẽj|ZiG|den|din|kn|kr|"
    "lei|mk|soʻm|zł|öS|ƒ|Δρχ|КМ|Кч|ЛСЛ|ТМТ|Тл|грн|ден|дин|зл|крб|лв|р|руб|сом|сўм|щ.д|ל״י|"
    "ر|ریال|فرانک CFA|ރ|नेरू|රු|සිෆ්එ|ብር|元"
)
# A currency or a percent sign. Whether three capitals are a currency's code is asked of Babel.
_UNIT = (
    rf"(?P<unit>[A-Z]{{0,3}}{_CURRENCY}(?: ?[A-Z]{{1,2}})?|[%٪]"
    rf"|(?:{_CURRENCY_WORDS.replace('.', '[.]')}|[ء-ي]\.[ء-ي]|(?P<code>[A-Z]{{3}}))\.?)"
)
# Codes that also start names, as in "TOP-10", or after which a hyphen is often no minus.
_DOUBTFUL_CODES = "ALL|AMD|ARM|BAD|BAM|BOB|COP|CUP|GEL|INR|MAD|MOP|PEN|PHP|SIT|SOS|TOP|USS|XXX"
# Marks of writing direction, and the space of no width.
_UNSEEN = r"[\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]"
# After these the digits are not the whole number: a fraction, raised cents, a multiplier.
_GOES_ON = (
    r"[⁰¹²³⁴-⁹]|m\b| ?(?:[¼-¾⅐-⅞十百千万萬亿億兆천만억]|[kKMB]\b|(?i:"
    r"(?:bn|mn|mln|mld|mio|mrd|md|mds|mil|mill|tsd|tys|cr|rb|ribu|jt|juta|bin|тыс|млн|млрд)\b"
    r"|hundred|thousand|tausend|lakh|crore|dozen|тысяч|миллион|миллиард|milh[õã]|milj[oa]|mily[oa]"
    r"|(?:m|b|tr)ill?i?(?:[oó]n|ard)))"
)

# Words that may stand between the parts of a date: "5th of March", "5 de marzo de 2024".
_JOIN = r"(?:st|nd|rd|th|er|º|°|:e)?[ ,./׳॰-]{0,3}(?:(?:of|del?) |d')?"
# In the Levant, four months have names of two words.
_MONTH_START = "كانون |تشرين "
_DATE_PARTS = {
    "d": r"(?P<d>\d\d?)",
    "m": rf"(?P<m>(?<![^\W\d])(?:{_MONTH_START})?[^\W\d_](?:[^\W\d_]|[\u0900-\u0963]){{1,14}})",
    "y": r"(?P<y>\d{4}|(?<=[-/])\d\d)",
}
_DOTTED = r"(?:[01]?\d|2[0-4])\.[0-5]\d(?:[.:][0-5]\d)?(?!\.?\d)"
_TIME = (
    r"(?i)(?:\d\d?(?:(?:[:h時时]|시 ?| h )\d\d?(?:(?:[:分]|분 ?| min )\d\d?(?:[.,]\d+)?)?"
    rf"|(?:\.\d\d){{0,2}} ?(?:[ap]\.? ?m\b|uhr))|\b(?:klo?|pukul|pkl|ore|godz)\.? ?{_DOTTED})"
    r"(?: ?(?:[ap]m ?)?(?:gmt|utc)?[-+]\d\d?[:.]?(?:\d\d)?)?"
)
_ZONE = r"[-+](?:0\d|1[0-4]):?[0-5]\d(?!\d)|(?:GMT|UTC)[-+]\d\d?(?:[:.]\d\d)?"


def read_number(text: str, format: str) -> Decimal | None:
    """The one number in the text, if all of it fits the format."""
    plain = _plain(text)
    if not (number := re.search(_NUMBER, plain)):
        return None
    if _DIGIT.search(plain, number.end()) or _goes_on(plain, number):
        return None
    if (negative := _is_negative(text, number)) is None:
        return None
    return _number_value(number[0], format, negative=negative)


def find_numbers(text: str, value: Decimal) -> list[tuple[int, int, tuple[str, ...]]]:
    """Each span that can mean the value, with the formats under which it does."""
    if not _DIGIT.search(text):
        return []
    plain = _plain(text)
    significant = _significant(str(value))
    spans = []
    for number in re.finditer(_NUMBER, plain):
        if _significant(number[0]) != significant or _goes_on(plain, number):
            continue
        # Where the sign is in doubt, the learner may still cut the digits out.
        negative = bool(_is_negative(text, number))
        start = plain.rindex("-", 0, number.start()) if negative else number.start()
        formats = tuple(
            format
            for format in NUMBER_FORMATS
            if _number_value(number[0], format, negative=negative) == value
        )
        if formats:
            spans.append((start, number.end(), formats))
    return spans


def read_date(text: str, order: str, language: str) -> date | None:
    """The one date in the text, if it has its day, month and year in that order."""
    text = _plain(text)
    for written in _written_dates(text, order):
        found = _date_value(written, language) or _date_value(written, language, regional=True)
        if found and _stands_alone(written, order):
            return found
    return None


def find_dates(text: str, value: date) -> list[tuple[int, int, tuple[tuple[str, str], ...]]]:
    """Each span that can mean the value, with each (order, language) under which it does.

    A date with no month name reads alike in every language, and is given as "en" alone.
    """
    if not _DIGIT.search(text):
        return []
    text = _plain(text)
    if f"{value.year % 100:02}" not in text or str(value.day) not in text:
        return []
    spans: dict[tuple[int, int], list[tuple[str, str]]] = {}
    for order in DATE_ORDERS:
        for written in _written_dates(text, order):
            if int(written["d"]) != value.day or _year(written["y"]) != value.year:
                continue
            every = ("en",) if written["m"].isdigit() else DATE_LANGUAGES
            read = {each: _date_value(written, each) for each in every}
            if not any(read.values()):
                read = {each: _date_value(written, each, regional=True) for each in every}
            for language in (each for each in every if read[each] == value):
                spans.setdefault(written.span(), []).append((order, language))
    return [(start, end, tuple(ways)) for (start, end), ways in sorted(spans.items())]


@lru_cache(maxsize=64)
def usual_order(language_tag: str) -> str | None:
    """The order of numeric dates for a BCP 47 tag. None if it is unknown, or varies by region."""
    from babel import Locale
    from babel.core import get_global

    tag = re.match(
        r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?(?![a-z\d])",
        language_tag.strip().lower(),
    )
    if not tag:
        return None
    language = get_global("language_aliases").get(tag[1], tag[1]).partition("_")[0]
    region = (tag[3] or "").upper().replace("UK", "GB")
    names = _locales(language)
    if not names:
        return None
    script = (tag[2] or "").title() or get_global("likely_subtags").get(language, "__").split("_")[
        1
    ]
    names = [name for name in names if name.endswith(f"_{region}")] or names
    names = [name for name in names if Locale.parse(name).script in (None, script)] or names
    patterns = (Locale.parse(name).date_formats["short"].pattern for name in names)
    orders = {
        "".join(dict.fromkeys(re.findall("[dmy]", re.sub("'.*?'", "", each).lower())))
        for each in patterns
    }
    return orders.pop() if len(orders) == 1 and orders <= set(DATE_ORDERS) else None


def _plain(text: str) -> str:
    """The text with ASCII digits, spaces and marks, and each character still in its place."""
    if text.isascii() and text.isprintable():
        return text
    return re.sub(rf"[^\S ]|{_UNSEEN}|(?![0-9])\d|[‐-–−－’ʼ，．／：٫٬،⹁]", _plain_character, text)


def _plain_character(match: re.Match[str]) -> str:
    character = match[0]
    if character.isdecimal():
        return str(int(character))
    if not character.isprintable():
        return " "
    return dict(zip("’ʼ，．／：٫٬،⹁", "'',./:.,,,", strict=True)).get(character, "-")


@lru_cache(maxsize=1024)
def _significant(number: str) -> str:
    return re.sub(r"[eE].*|\D", "", number).strip("0")


def _is_negative(text: str, number: re.Match[str]) -> bool | None:
    """None for "- 5", "5-" and "(5)", which are negative on some sites and not on others."""
    if "-" not in number.string and "(" not in text:
        return False
    sides = (text[max(0, number.start() - 40) : number.start()], text[number.end() :][:40])
    before, after = (_plain(re.sub(_UNSEEN, "", side)) for side in sides)
    has_cents = re.search(r"\D\d\d\d?$", number[0]) is not None
    if "-" in before:
        if before == "-" or re.search(rf"(?<!\w)-(?:{_UNIT} ?)?$", before):
            return True
        if (joined := re.search(rf"(?<!\w){_UNIT}-$", before)) and _is_unit(joined):
            return _is_minus_after(joined["unit"], has_cents=has_cents)
        if _is_unit(re.fullmatch(rf" *(?:- ?)?{_UNIT}?(?:(?:(?<={_CURRENCY}) )?- )? *", before)):
            return None
    if "-" in after and _is_unit(re.match(rf"-(?!\w)| ?{_UNIT}- *$", after)):
        return None
    return None if _is_bracketed(before.strip(), after.rstrip(), has_cents=has_cents) else False


def _is_minus_after(unit: str, *, has_cents: bool) -> bool | None:
    """Of a hyphen after letters: "CHF-12" and "R-12,00" are amounts, and "K-12" is a name."""
    if has_cents:
        return True
    if re.fullmatch("[A-Z]{1,2}", unit):
        return False
    return True if unit.isupper() and not re.fullmatch(_DOUBTFUL_CODES, unit) else None


def _is_bracketed(before: str, after: str, *, has_cents: bool) -> bool:
    """Whether it is written as accountants write a loss, unlike "(2 L)" or "Dune ($5)"."""
    if "(" not in before:
        return False
    if re.fullmatch(r"\W?\(\W?", before) and re.fullmatch(r"\W{0,2}\)\W{0,2}", after):
        return True
    inside = re.search(r"(?:^\W?|: ?)\((.*0.*)\)\W?$", f"{before}0{after}")
    if not inside or (not has_cents and re.fullmatch("0 ?(?:[FGL]|KM)", inside[1])):
        return False
    unit = inside[1].removeprefix("0") if before.endswith("(") else inside[1].removesuffix("0")
    return _is_unit(re.fullmatch(_UNIT, unit.strip()))


def _is_unit(match: re.Match[str] | None) -> bool:
    """Whether `_UNIT` matched, and what it took for a currency's code is one."""
    if not match or not match["code"]:
        return bool(match)
    from babel.core import get_global

    return match["code"] in get_global("all_currencies")


def _goes_on(text: str, number: re.Match[str]) -> bool:
    before, after = text[max(0, number.start() - 2) : number.start()], text[number.end() :][:12]
    # "5 m" is five metres, and "£5 m" five million.
    millions = re.match(r" m\b", after) and re.search(_CURRENCY, before + after[:4])
    return bool(millions or re.match(_GOES_ON, after))


@cache
def _number_pattern(format: str) -> re.Pattern[str]:
    whole, mark = NUMBER_FORMATS[format]
    exponent = r"(?:[eE][-+]?\d+)?" if format == "1234.5" else ""
    return re.compile(rf"({whole})(?:[{mark}](\d+))?({exponent})")


def _number_value(digits: str, format: str, *, negative: bool) -> Decimal | None:
    if not (parts := _number_pattern(format).fullmatch(digits)):
        return None
    whole, fraction, exponent = parts.groups("")
    whole = re.sub(r"\D", "", whole)
    return Decimal(f"{'-' if negative else ''}{whole}.{fraction}{exponent}")


@cache
def _date_patterns(order: str) -> list[re.Pattern[str]]:
    year = r"(?P<y>\d{4}|\d\d)"
    digits = [year if part == "y" else rf"(?P<{part}>\d\d?)" for part in order]
    shapes = [
        r"(?<!\d[./]){} ?(?P<mark>[-./]) ?{} ?(?P=mark) ?{}(?![./]\d)".format(*digits),
        _JOIN.join(_DATE_PARTS[part] + ("" if part == "m" else r"(?!\d)") for part in order),
    ]
    if order == "ymd":
        shapes.append(r"(?P<y>\d{4}) ?[年년] ?(?P<m>\d\d?) ?[月월] ?(?P<d>\d\d?)(?: ?[日일号])?")
        shapes.append(r"(?P<y>[12]\d{3})(?P<m>\d\d)(?P<d>\d\d)")
    return [re.compile(rf"(?<!\d){shape}(?!\d|(?<=\d):\d)") for shape in shapes]


def _written_dates(text: str, order: str) -> Iterator[re.Match[str]]:
    for pattern in _date_patterns(order):
        yield from pattern.finditer(text)


def _year(digits: str) -> int:
    """Two digits mean 1969 to 2068, as in POSIX, so that today's date never matters."""
    year = int(digits)
    return year if len(digits) == 4 else year + (1900 if year >= 69 else 2000)


def _stands_alone(written: re.Match[str], order: str) -> bool:
    """Any other digits than a time's may be the rest of a range: "5-7 March 2024"."""
    before, after = written.string[: written.start()], written.string[written.end() :]
    if not _DIGIT.search(before + after):
        return True
    # "14.30.05" is a time only just after a date, and one that it could not be a second of.
    is_alike = len(written["y"]) == 2 and written.groupdict().get("mark") == "."
    time = re.match(rf"\.?,? (?:(?:at|um|om|alle) )?({_DOTTED})", after)
    if time and not (
        is_alike and any(_date_value(each, "en") for each in _written_dates(time[1], order))
    ):
        after = f"0:00{after[time.end() :]}"
    rest, times = re.subn(_TIME, " ", f"{before} {after}")
    return not _DIGIT.search(re.sub(_ZONE, "", rest) if times else rest)


def _date_value(written: re.Match[str], language: str, *, regional: bool = False) -> date | None:
    """The regions' month names ("Jänner") take long to load, so they are tried second."""
    month = written["m"]
    try:
        number = int(month) if month.isdigit() else _months(language, regional)[_folded(month)]
        return date(_year(written["y"]), number, int(written["d"]))
    except (KeyError, ValueError):
        return None


def _folded(word: str) -> str:
    letters = unicodedata.normalize("NFD", word.casefold().replace("ı", "i"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@cache
def _months(language: str, regional: bool) -> dict[str, int]:
    """Each month's names, and every start of one ("sept") that fits no other month."""
    from babel.dates import get_month_names

    if regional:
        regions = [_months(name, False) for name in _locales(language)]
        return {name: month for each in regions for name, month in each.items()} | _months(
            language, False
        )
    names = {
        re.sub(f"^(?!{_MONTH_START}).* |^d'", "", _folded(_plain(name)).rstrip(".׳॰")): month
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for month, name in get_month_names(width, context, language).items()
    }
    if language == "he":  # "in" is joined to the month's name
        names |= {f"ב{name}": month for name, month in names.items()}
    starts: dict[str, set[int]] = {}
    for name, month in names.items():
        for end in range(3, len(name)):
            starts.setdefault(name[:end], set()).add(month)
    return {start: min(months) for start, months in starts.items() if len(months) == 1} | names


def _locales(language: str) -> list[str]:
    from babel.localedata import locale_identifiers

    return sorted(name for name in locale_identifiers() if name.partition("_")[0] == language)
