"""The default learner, which knows what each place in a fixed camera view should look like."""
