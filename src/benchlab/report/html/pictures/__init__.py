"""What to draw for a run. Each function returns a gallery, which is empty where the run has nothing for it."""
