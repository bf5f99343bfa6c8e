"""All that suites have in common: isolation, order, repeats, retries, pools and resume."""
