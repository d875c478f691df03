"""Whether a photo is a new, first-hand view of the car."""
