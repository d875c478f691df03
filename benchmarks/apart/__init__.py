"""Runs all three workflows with the web server and two workers apart, sharing nothing but servers."""
