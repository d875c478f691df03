"""Segments the parts and the damage in an insurance claim's photos."""
