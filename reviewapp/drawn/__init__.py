"""Our own drawn cars, from which each workflow makes its demo and its test images."""
