"""Turns users' bytes into text. An encoding is never guessed, because a wrong one gives other letters."""

import codecs
from contextlib import suppress

HOW_TO_NAME = (
    "name its encoding with --encoding, the API's encoding, or the choice of encoding on the Import page"
)
# UTF-32's little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


class BadText(ValueError):
    """The message is worded to follow the file's name."""


def decode(data: bytes, encoding: str = "") -> str:
    """The text by its byte order mark, or else as UTF-8, or else in `encoding`.

    UTF-8 goes before the named encoding, which may be meant for another file of the same import.
    """
    if marked := next((name for mark, name in _MARKS.items() if data.startswith(mark)), ""):
        try:
            return data.decode(marked)
        except UnicodeError as error:
            raise BadText("has a byte order mark, but is not all in that encoding. Save it again.") from error
    # UTF-16 without a mark passes for UTF-8 that is full of NULs.
    if b"\0" not in data[:200]:
        with suppress(UnicodeError):
            return data.decode()
    if not encoding:
        raise BadText(f"is not UTF-8 text. Save it as UTF-8, or {HOW_TO_NAME} (such as windows-1251).")
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        raise BadText(f"is neither UTF-8 nor {encoding}. Save it as UTF-8, or {HOW_TO_NAME}.") from error
