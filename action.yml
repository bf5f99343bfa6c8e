name: benchlab
description: Gate a pull request on its benchmarks, by measuring its base against its head in one job.

inputs:
  task:
    description: What to measure, such as bench.cmd build/bench --harness google. By default, the task of benchlab.toml.
    default: ""
  build:
    description: The shell line that builds a revision. By default, the build of benchlab.toml.
    default: ""
  base:
    description: The revision to compare with. By default, the commit that the event's changes were added to.
    default: ""
  head:
    description: The changed revision.
    default: HEAD
  artifact:
    description: The name of the artifact that holds report.html, junit.xml and run.json.
    default: ${{ strategy.job-total > 1 && format('benchlab-{0}-{1}', github.job, strategy.job-index) || 'benchlab' }}
  explain:
    description: Whether to profile the cases that changed, to name the functions behind them.
    default: "true"
  shard:
    description: K/N measures only the Kth of N parts of the suite. A later job joins them with the input `runs`.
    default: ""
  runs:
    description: A folder of this Action's downloaded artifacts. Nothing is measured. Shards are joined, and the verdict is posted.
    default: ""
  token:
    description: The token for the comment on the pull request. With an empty one, there is no comment.
    default: ${{ github.token }}

outputs:
  folder:
    description: The run's folder.
    value: ${{ steps.measure.outputs.folder }}
  status:
    description: The exit status of bench.diff. Any but 0 fails the step.
    value: ${{ steps.measure.outputs.status }}

runs:
  using: composite
  steps:
    # The inputs arrive as variables, so that the shell does not read a branch's name as code.
    - name: Measure
      id: measure
      if: inputs.runs == ''
      shell: bash
      env:
        INPUT_TASK: ${{ inputs.task }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_HEAD: ${{ inputs.head }}
        INPUT_EXPLAIN: ${{ inputs.explain }}
        INPUT_SHARD: ${{ inputs.shard }}
      run: |
        exec bash "$GITHUB_ACTION_PATH/.github/action/measure.sh"

    - name: Keep the report
      id: keep
      if: always() && steps.measure.outputs.files != ''
      continue-on-error: true
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.measure.outputs.files }}

    # A name can be used once in a workflow run, and another step or job may have taken it.
    - name: Keep the report under a name of its own
      if: always() && steps.keep.outcome == 'failure'
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}-${{ steps.measure.outputs.suffix }}
        path: ${{ steps.measure.outputs.files }}

    # Only these two steps get the token, and they run none of the project's code.
    - name: Comment
      if: >-
        !cancelled() && steps.measure.outputs.folder != '' && inputs.shard == '' && inputs.token != '' &&
        github.event.pull_request.head.repo.full_name == github.repository
      continue-on-error: true
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        FOLDER: ${{ steps.measure.outputs.folder }}
        KEY: ${{ inputs.artifact }}
        LINK: ${{ steps.keep.outputs.artifact-url }}
      run: |
        "$GITHUB_ACTION_PATH/run" results.comment "$FOLDER" --key="$KEY" ${LINK:+"--link=$LINK"}

    - name: Conclude
      if: inputs.runs != ''
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_RUNS: ${{ inputs.runs }}
      run: |
        exec bash "$GITHUB_ACTION_PATH/.github/action/conclude.sh"
