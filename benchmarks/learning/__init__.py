"""Simulated labelling with the learners and the acquisition that the product uses."""
