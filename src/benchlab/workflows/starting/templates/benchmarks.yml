name: Benchmarks
on:
  pull_request:
  merge_group:
concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true
permissions:
  contents: read
  pull-requests: write  # For the comment. A fork's pull request gets only a token that reads.
jobs:
  benchmarks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
{% if has_cmake %}
      - run: sudo apt-get update && sudo apt-get install -y << packages >>
{% endif %}
{% if installs %}
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
{% endif %}
{% for line in installs %}
      - run: << line >>
{% endfor %}
      - uses: OWNER/benchlab@main
