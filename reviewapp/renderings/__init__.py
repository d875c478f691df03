"""Finds defects in the renderings of a car configurator."""
