name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Every session, with the real daemons: the rigs need Debian 12 and root, and a skipped test fails.
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: python:3.11-bookworm
      options: --privileged --init
      volumes: ["/root/.cache"]
    steps:
      - uses: actions/checkout@v4
      # The reference captures are not part of this repository, so the tests that read them may skip.
      - run: BENCHLAB_WITHOUT_SHARED=1 bash .ci/run

  # The suites as users run them.
  sessions:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pipx run nox -s all
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results-${{ matrix.os }}-${{ matrix.python }}
          path: results/
