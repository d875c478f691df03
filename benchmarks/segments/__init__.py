"""The claims models on public photos of cars, through the code that the worker runs."""
