"""Error detection through visual dissimilarity ("This is not what I imagined"), as its paper has it."""
