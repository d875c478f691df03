"""Turns users' bytes into text. An encoding is never guessed, because a wrong one gives other letters."""

from contextlib import suppress

from ml.byte_order_marks import marked_encoding

HOW_TO_NAME = (
    "name its encoding with --encoding, the API's encoding, or the choice of encoding on the Import page"
)


class BadText(ValueError):
    """The message is worded to follow the file's name."""


def decode(data: bytes, encoding: str = "") -> str:
    """The text by its byte order mark, or else as UTF-8, or else in `encoding`.

    UTF-8 goes before the named encoding, which may be meant for another file of the same import.
    """
    if marked := marked_encoding(data):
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
