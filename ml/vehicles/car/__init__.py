"""The car in a photo: where it is, what it looks like, and whether it is the one in another photo."""
