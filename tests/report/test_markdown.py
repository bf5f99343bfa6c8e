from benchlab.report.markdown import markdown
from benchlab.results.comparison import Comparison, Finding
from benchlab.results.exporting.source import Export
from benchlab.results.record import Run


def test_a_tiny_ratio_keeps_its_digits_and_the_gates_reasons_are_shown():
    finding = Finding(
        "c",
        {},
        metric="rate",
        verdict="regressed",
        ratio=0.000123,
        interval=(0.0001, 0.00015),
        confidence=0.99,
        note="a note",
    )
    comparison = Comparison(cases=[finding], failures=["Regressed: c."])
    text = markdown(Export(Run("demo", "failed"), comparison))
    assert "| `c` | `rate` | **regressed** | 0.000123 | 0.0001 to 0.00015 | a note |" in text
    assert text.startswith("### `demo` failed\n")
    assert "Regressed: c." in text
