"""Models and statistics: arrays in, arrays out, and nothing from Django."""
