"""The recipe of the rendering-QA paper, kept as a second learner and as the yardstick for the first."""
