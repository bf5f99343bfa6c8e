"""What jsonschema-rs saves, beside plain jsonschema on the same record.

.venv/bin/python benchmarks/schema_check.py
"""

import random
import timeit

from jsonschema import Draft202012Validator

from benchlab import schema
from benchlab.results.record import Case, Metric, Run, to_json

CASES = 1000


def main():
    def metric():
        return Metric("s", "lower", [random.random() for _ in range(10)])

    cases = [
        Case(f"case-{number}", {"n": number}, metrics={"wall_time": metric(), "cpu_time": metric()})
        for number in range(CASES)
    ]
    document = to_json(Run("suite", "passed", cases=cases))
    plain = Draft202012Validator(schema.load("run"))
    checks = (lambda: plain.validate(document), lambda: schema.check(document, "run", "the record"))
    whole, quick = (min(timeit.repeat(check, number=1, repeat=3)) / CASES for check in checks)
    print(f"each case: jsonschema {whole * 1e3:.2f} ms, with jsonschema-rs {quick * 1e3:.3f} ms")
    print(f"ratio {whole / quick:.0f}")


if __name__ == "__main__":
    main()
