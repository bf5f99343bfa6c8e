"""`results.push` and `results.pull`: sharing runs through a folder, an SSH host or a git branch."""
