"""The record of a run, its journal and its store."""
