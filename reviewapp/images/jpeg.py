"""Shortens the check of a plain JPEG, without changing its result.

In a baseline scan libjpeg takes any bits for some picture: it fails only on the tables before the scan,
on a marker inside it, or when the file ends early. Nine tenths of its time go to those bits.
"""

import re

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN = 0xDA
# The baseline frame, Huffman and quantisation tables, the restart interval, metadata and comments.
_BEFORE_A_PLAIN_SCAN = {0xC0, 0xC4, 0xDB, 0xDD, *range(0xE0, 0xF0), 0xFE}
# Any but a restart marker, or the zero that escapes a byte of 255.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7]")


def without_scan(data: bytes) -> bytes:
    """The file with its one baseline scan emptied, if that runs clean to the end marker; else all of it."""
    start = len(_START) if data.startswith(_START) else len(data)
    while start + 4 <= len(data) and data[start] == 0xFF:
        kind = data[start + 1]
        start += 2 + int.from_bytes(data[start + 2 : start + 4])
        if kind == _SCAN and (marker := _MARKER.search(data, start)) and marker[0] == _END:
            return data[:start] + _END
        if kind not in _BEFORE_A_PLAIN_SCAN:
            break
    return data
