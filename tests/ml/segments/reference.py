"""The measures, segments and qualities exactly as they are defined, one pixel at a time."""

import math
import statistics

import numpy as np


def neighbours(pixel, shape):
    y, x = pixel
    around = {(y + dy, x + dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)} - {pixel}
    return [(v, u) for v, u in around if 0 <= v < shape[0] and 0 <= u < shape[1]]


def segments(mask):
    left, found = set(np.ndindex(mask.shape)), []
    while left:
        start = min(left)
        segment, waiting = {start}, [start]
        while waiting:
            joining = {p for p in neighbours(waiting.pop(), mask.shape) if mask[p] == mask[start]} - segment
            segment |= joining
            waiting += joining
        left -= segment
        found.append(segment)
    return found


def measures(output, pixel):
    p = sorted(output.probabilities[:, *pixel].tolist(), reverse=True)
    norm = 0 if output.feature_norm is None else float(output.feature_norm[pixel])
    return {
        "one_minus_p": 1 - p[0],
        "one_minus_margin": 1 - (p[0] - p[1]),
        "entropy": -sum(q * math.log(q) for q in p if q) / math.log(len(p)),
        "gradient": math.hypot(*p[1:]) * norm,
    }


def features(output, mask, segment):
    boundary = {p for p in segment if any(mask[q] != mask[p] for q in neighbours(p, mask.shape))}
    found = {"size": len(segment) / mask.size, "boundary_share": len(boundary) / len(segment)}
    for region, pixels in {"": segment, "_interior": segment - boundary, "_boundary": boundary}.items():
        found[f"log_size{region}"] = math.log((len(pixels) + 1) / mask.size)
        for name in measures(output, (0, 0)):
            values = [measures(output, pixel)[name] for pixel in pixels] or [0]
            found[f"{name}{region}"] = statistics.fmean(values)
            found[f"{name}{region}_deviation"] = statistics.pstdev(values)
    return found


def context(output, mask, segment):
    def doubt(pixels):
        return statistics.fmean([measures(output, pixel)["one_minus_p"] for pixel in pixels] or [0])

    value, every = mask[min(segment)], segments(mask)
    same, car = ([p for p in np.ndindex(mask.shape) if among[p]] for among in (mask == value, mask != 0))
    outside = [q for p in segment for q in neighbours(p, mask.shape) if q not in segment]
    doubts = {pixel: each for other in every for each in [doubt(other)] for pixel in other}
    means = dict(zip(output.classes, probabilities(output, segment), strict=True))
    clipped = [min(max(doubt([pixel]), 1e-6), 1 - 1e-6) for pixel in segment]
    return {
        "log_odds": statistics.fmean(math.log((1 - each) / each) for each in clipped),
        "x": statistics.fmean(x + 0.5 for _, x in segment) / mask.shape[1],
        "y": statistics.fmean(y + 0.5 for y, _ in segment) / mask.shape[0],
        "disagreement": statistics.fmean(output.disagreement[pixel] for pixel in segment),
        "runner_up": max(mean for other, mean in means.items() if other != value),
        "share_of_class": len(segment) / len(same),
        "share_of_car": math.log(len(segment) / max(len(car), 1)),
        "class_doubt": doubt(same),
        "photo_doubt": doubt(car),
        "neighbours_doubt": statistics.fmean([doubts[q] for q in outside] or [0]),
        "neighbour_classes": len({mask[q] for q in outside}),
        "beside_background": statistics.fmean([mask[q] == 0 for q in outside] or [0]),
    }


def probabilities(output, segment):
    return np.mean([output.probabilities[:, *pixel] for pixel in segment], axis=0, dtype=float)


def removed(mask, segment):
    around = {mask[q] for p in segment for q in neighbours(p, mask.shape) if q not in segment}
    return around.pop() if len(around) == 1 else 0


def qualities(mask, truth, segment):
    """Precision, IoU and adjusted IoU."""
    value = mask[min(segment)]
    matching = set().union(*(k for k in segments(truth) if truth[min(k)] == value and k & segment))
    others = {pixel for pixel in np.ndindex(mask.shape) if mask[pixel] == value} - segment
    right = len(segment & matching)
    return right / len(segment), right / len(segment | matching), right / len(segment | (matching - others))
