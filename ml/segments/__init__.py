"""Segmenting car photos, and judging each segment (see docs/segments.md)."""
