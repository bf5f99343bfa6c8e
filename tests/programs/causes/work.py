import os

kept = []


def major():
    total = 0
    for step in range(1_500_000):
        total += step * 31


def table():
    kept.extend(b"x" * (10_000 + block % 2) for block in range(2000))


def minor(work, heap):
    total = 0
    for step in range(60_000 * work):
        total += step * 33
    for block in range(150 * heap):
        kept.append(b"y" * (10_000 + block % 2))


def run():
    major()
    table()
    minor(int(os.environ["WORK"]), int(os.environ["HEAP"]))


if __name__ == "__main__":
    run()
