"""Runs Walkaround: the command line, the private PostgreSQL cluster, the web server and the workers."""
