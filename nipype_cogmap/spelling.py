"""When two spellings are one name."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

# Comparing two names takes time that grows as the product of their lengths.
_COMPARED = 200


def name_key(name: str) -> str:
    """A study, subject or condition without its case, Unicode form, spacing and full stop."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(folded.replace("_", " ").split()).removesuffix(".")


def word_key(word: str) -> str:
    """A term or a column's name, also without spaces, hyphens and R's dots."""
    return re.sub(r"[ .\-\u2010-\u2015]", "", name_key(word))


def nearest(name: str, known: Iterable[str]) -> str:
    """The three known names most like `name`, for a message."""
    spellings = {name_key(other): other for other in known}
    keys = difflib.get_close_matches(name_key(name[:_COMPARED]), spellings, n=3, cutoff=0)
    return ", ".join(repr(spellings[key]) for key in keys)
