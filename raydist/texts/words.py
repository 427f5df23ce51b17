"""Words in any script. Where no spaces show their ends, ICU's dictionaries find them."""

import unicodedata
from functools import lru_cache

import regex
from icu4py.breakers import WordBreaker

from raydist.dialogue import whole_text

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(f"[{UNSPACED}]+")
EMOJI = regex.compile(r"(?=\p{Emoji_Presentation}|\p{Extended_Pictographic}(?<![©®™]))\X")
_WORD = regex.compile(rf"{EMOJI.pattern}|[\p{{L}}\p{{N}}_][\p{{L}}\p{{M}}\p{{N}}_]*")
_MEANT = dict.fromkeys("✅✔☑", "yes") | dict.fromkeys("❌✖❎🚫", "no")
_ASCII_WORDS = bytes(
    ord(sign.lower() if sign.isalnum() or sign == "_" else " ") for sign in map(chr, range(128))
) + bytes(range(128, 256))
"""A table that turns ASCII's signs into spaces, which is several times as fast as a pattern."""
STOP_WORDS = frozenset(
    """a an the this that these those i me my we us our you your he him his she her it its they them
    their there who whom which what when where how why am is are was were be been being do does did
    have has had will would can could may might should shall must of in on at to for from by with
    as into about over up out than and or but so if then also not any some each all both other such
    more most very just it's i'm that's you're don't s""".split()
)
FILLERS = STOP_WORDS.union(
    """about above across after again against almost along already although always among amongst
    another any anything around away back because before behind being below besides between beyond
    cannot can't come comes could despite didn't doesn't done down due during either else enough
    especially etc even ever every few further generally get gets give given gives go goes going
    good great here here's however i'd i'll i've important including instead isn't itself keep know
    less let let's like likely lot made make makes many maybe much need needs neither never new next
    nor now off often once one ones only onto own per perhaps please quite rather really same
    several since something sometimes still sure take tell there's therefore they're thing things
    think though through throughout thus too toward towards two typically under unless until upon
    use used uses using usually various versus via want way ways we're well what's whatever whereas
    whether while within without won't yet you'd you'll yourself""".split()
)
"""English words that say nothing of what a text is about."""
_GRAMMAR = regex.compile(r"\p{Hiragana}+|\p{L}\p{M}*|[\p{Latin}\p{Cyrillic}\p{Greek}]{2}")


def is_content(word: str) -> bool:
    """Whether a word in lower case may carry a meaning.

    In languages other than English, only the words that are too short for that can be told.
    """
    return word not in FILLERS and not _GRAMMAR.fullmatch(word)


def spaced(text: str) -> str:
    """The text with a space around each word of a script that has none."""
    if text.isascii():
        return text
    return _RUN.sub(lambda run: f" {' '.join(WordBreaker(run[0], 'und'))} ", text)


def words_in(text: str) -> list[str]:
    """In lower case. An emoji is a word."""
    return bare_words(text).split()


def bare_words(text: str) -> str:
    """The text's words, with nothing between them but spaces."""
    text = whole_text(text).encode().translate(_ASCII_WORDS).decode()
    if text.isascii():
        return text
    return " ".join(filter(None, [x if x.isascii() else _words_within(x) for x in text.split()]))


@lru_cache(maxsize=10_000)
def _words_within(stretch: str) -> str:
    stretch = unicodedata.normalize("NFC", stretch).replace("\ufe0f", "")
    return " ".join(_WORD.findall(spaced(stretch).casefold()))


def with_emoji_named(text: str) -> str:
    """The text with each emoji's name in its place, which a model that lacks it can read."""

    def named(emoji: "regex.Match[str]") -> str:
        if said := _MEANT.get(emoji[0][0]):
            return f" {said} "
        signs = (sign for sign in emoji[0] if unicodedata.category(sign) == "So")
        return f" {' '.join(unicodedata.name(sign, 'emoji').lower() for sign in signs)} "

    return EMOJI.sub(named, text)
