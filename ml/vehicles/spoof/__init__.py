"""Detects screenshots, recaptures (photos of a screen or a print) and photos that are sent again."""
