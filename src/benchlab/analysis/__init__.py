"""Verdicts and history, computed from records."""
