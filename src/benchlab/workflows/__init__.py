"""Jobs that are made of runs. They return what they found, and `benchlab.tasks` prints it."""
