"""`python -m benchlab` is the `benchlab` command."""

from benchlab.cli.main import main

main()
