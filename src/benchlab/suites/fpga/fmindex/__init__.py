"""The FM-index search itself, as a program that runs on the target.

This folder is sent there and started with the target's Python, 3.10 or newer. So it imports
nothing of benchlab, only NumPy, pydivsufsort and, if it is installed, PyOpenCL.
"""


class Refusal(Exception):
    """The work cannot be done, or its result is wrong. The message is for the user."""
