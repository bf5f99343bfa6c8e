"""`python -m benchlab` is the `benchlab` command."""

from benchlab.tasks.program import main

main()
