"""Runs as people read them: in a terminal or a browser."""
