"""Synthetic data, and the demo project made from it."""
