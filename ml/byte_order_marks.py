import codecs

# UTF-32's little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def marked_encoding(data: bytes) -> str:
    """The codec that reads this text and drops its byte order mark. Empty if it has none."""
    return next((name for mark, name in _MARKS.items() if data.startswith(mark)), "")
