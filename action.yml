name: benchlab
description: Gate a pull request on its benchmarks, by measuring its base against its head in one job.

inputs:
  task:
    description: What to measure, such as bench.cmd build/bench --harness google.
    required: true
  build:
    description: The shell line that builds a revision.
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
      shell: bash
      env:
        INPUT_TASK: ${{ inputs.task }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_HEAD: ${{ inputs.head }}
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
