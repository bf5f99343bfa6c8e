# Comments on pull requests from forks. It has a token that writes, so it must run no code of theirs.
name: Benchmarks comment
on:
  workflow_run:
    workflows: [Benchmarks]
    types: [completed]
permissions:
  actions: read
  pull-requests: write
jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion != 'cancelled' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: benchlab*
          path: ${{ runner.temp }}/runs
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/benchlab@main
        with:
          runs: ${{ runner.temp }}/runs
