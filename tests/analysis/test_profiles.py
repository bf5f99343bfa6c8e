from benchlab.analysis.profiles import function_changes, without_start_up


def test_a_pause_that_falls_elsewhere_in_the_start_up_is_not_the_benchmarks():
    brief = {("main", "import", "numpy"): 300, ("main", "import", "scipy"): 100}
    brief["main", "run", "sort"] = 20
    long = {("main", "import", "numpy"): 200, ("main", "import", "yaml"): 250}
    long["main", "run", "sort"] = 700
    assert without_start_up(long, brief) == {("main", "run", "sort"): 680}


def test_a_harness_that_ignores_the_longer_time_keeps_its_whole_profile():
    assert without_start_up({("sort",): 105}, {("sort",): 100}) == {("sort",): 105}


def test_a_function_counts_under_all_its_callers_and_shares_add_up_to_one():
    base = {("a", "copy"): 1, ("b", "copy"): 1, ("a",): 5, ("old",): 2}
    changed = {("a", "copy"): 4, ("b", "copy"): 4, ("a",): 5}
    shares = [(change.name, change.share) for change in function_changes(base, changed)]
    assert shares == [("copy", 1.5), ("a", 0), ("old", -0.5)]
