"""Segmenting car photos, and estimating the probability that each segment is wrong."""
