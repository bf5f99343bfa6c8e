"""Verdicts and history, computed from stored runs."""
