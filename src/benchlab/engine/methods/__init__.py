"""Ways to take a sample: plainly, with a count, as a duet, or with a profile."""
