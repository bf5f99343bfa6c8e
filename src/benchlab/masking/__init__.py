"""Keeps secrets out of all that benchlab writes or prints. `secrets.py` is the place to start."""
