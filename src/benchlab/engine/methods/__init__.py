"""Ways to take a sample: plainly, with a count of instructions, as a duet, or with a profile."""
