"""Runs Walkaround: the command line, the web server, the workers and their supervisor."""
