"""Users' text: from its bytes, and made safe to show."""

import io
import unicodedata
from collections.abc import Iterable, Iterator


def decoded(data: Iterable[bytes]) -> Iterator[str]:
    """Pieces of a file as text, with a line feed for each end of a line."""
    import webencodings  # --help needs Python alone

    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(newlines.decode, webencodings.iter_decode(data, "utf-8")[0])
    yield newlines.decode("", final=True)


def printable(text: str) -> str:
    """Control characters are shown, not obeyed."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
