"""Code that only workers run, since it may load torch."""
