"""Label Studio's brush masks: the bytes of an RGBA image, packed as thi.ng's rle-pack does.

The bits are: the number of values (32), the bits of a value less one (5), and four widths less one (4 each).
Each block then has a bit for "repeated", which width (2), its count less one in that width, and either one
value or as many as it counts.
"""

import numpy as np
from numpy.typing import NDArray

from ml.segments.formats import runs
from ml.segments.formats.labels import BadLabels, Size

_DAMAGED = "its brush RLE is damaged"
_HEADER = 53


def painted(data: bytes, size: Size) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """Along the rows of the image: whether each run of pixels has any alpha, and its length."""
    padded = data + bytes(4)

    def bits(start: int, count: int) -> int:
        return int.from_bytes(padded[start >> 3 : (start >> 3) + 4]) >> (32 - count - (start & 7)) & ~(
            -1 << count
        )

    total, widths = int.from_bytes(data[:4]), [bits(37 + 4 * n, 4) + 1 for n in range(4)]
    if bits(32, 5) != 7:
        raise BadLabels(_DAMAGED)
    if total != 4 * size[0] * size[1]:
        raise BadLabels(
            f"its brush RLE has {total // 4} pixels, but the image is listed as {size[0]}x{size[1]}"
        )
    blocks, done, at, end = [], 0, _HEADER, 8 * len(data)
    while done < total and at < end:
        head = bits(at, 19)
        repeated, width = head >> 18, widths[head >> 16 & 3]
        count = min(((head & 0xFFFF) >> (16 - width)) + 1, total - done)
        at += 3 + width
        # Every fourth value is an alpha. Kept are the first one's bit, their number, and the pixels of each.
        if alphas := (done + count) // 4 - done // 4:
            blocks.append((at, 1, alphas) if repeated else (at + 8 * (3 - done % 4), alphas, 1))
        at += 8 if repeated else 8 * count
        done += count
    if done < total or at > end:
        raise BadLabels(_DAMAGED)
    firsts, counts, lengths = np.array(blocks).T
    starts = np.repeat(firsts - 32 * (counts.cumsum() - counts), counts) + 32 * np.arange(counts.sum())
    octets = np.frombuffer(padded, np.uint8).astype(np.uint16)
    values = (octets[starts >> 3] << 8 | octets[(starts >> 3) + 1]) >> (8 - (starts & 7)) & 255
    return values > 0, np.repeat(lengths, counts)


def unpacked(data: bytes, size: Size) -> runs.Runs:
    return runs.of_patch(np.repeat(*painted(data, size)).reshape(size[::-1]), 0, 0, size)
