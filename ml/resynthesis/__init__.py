"""Finding what a photo shows that its part mask does not lead one to expect."""
