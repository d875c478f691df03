"""Checks of a driver's photo: its quality, whether it is genuine, its plate, and which car it shows."""
