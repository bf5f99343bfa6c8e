"""`python -m benchlab` is the `benchlab` command."""

from benchlab.tasks.main import main

main()
