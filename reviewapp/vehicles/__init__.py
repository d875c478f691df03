"""Verifies that a driver's photo shows the vehicle on file."""
