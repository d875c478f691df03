"""Measures the vehicle checks on public data."""
