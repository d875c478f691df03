"""What the models cost, against the first release."""
