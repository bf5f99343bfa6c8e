"""As work.c, in Python."""

import sys


def encode(steps):
    total = 0
    for step in range(steps):
        total += step * 31


def parse(steps):
    total = 0
    for step in range(steps):
        total += step * 33


encode(2_000_000)
parse(100 * int(sys.argv[1]))
