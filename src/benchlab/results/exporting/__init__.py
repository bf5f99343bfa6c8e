"""Runs in other tools' formats. Each format is a function from an `Export` to text."""
