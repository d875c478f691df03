"""Segmenting car photos, and judging each segment (see docs/methods/segments.md)."""
