"""Processor time for the pixel measures, the segments and all their features."""

import time

import numpy as np
import torch
from torch.nn import functional

from benchmarks.segments import report
from ml.segments.arrays import Output
from ml.segments.features import CONTEXT, describe

SIDE = 512


def run() -> None:
    for classes in (19, 70):
        torch.manual_seed(0)
        logits = functional.interpolate(4 * torch.randn(1, classes, 16, 16), SIDE, mode="bicubic")[0]
        norm, disagreement = torch.rand(2, SIDE, SIDE).numpy()
        output = Output(logits.softmax(dim=0).numpy(), tuple(range(classes)), norm, disagreement)
        seconds = []
        for _ in range(9):
            start = time.process_time()
            table = describe(output)[1].table(CONTEXT, output.classes)
            seconds.append(time.process_time() - start)
        report.line(f"{SIDE}x{SIDE}x{classes}, {len(table)} segments", f"{np.median(seconds):.3f} s of CPU")
