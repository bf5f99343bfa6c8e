"""Other tools' results as ordinary runs."""
