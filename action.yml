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
    description: The revision to compare with. By default, the pull request's base, or the commit before a push.
    default: ${{ github.event.pull_request.base.sha || github.event.before }}
  head:
    description: The changed revision.
    default: HEAD
  artifact:
    description: The name of the artifact that holds report.html, junit.xml and run.json.
    default: benchlab

outputs:
  folder:
    description: The run's folder.
    value: ${{ steps.measure.outputs.folder }}

runs:
  using: composite
  steps:
    - name: Install benchlab
      shell: bash
      run: '"$GITHUB_ACTION_PATH/run" --version'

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
        benchlab=$GITHUB_ACTION_PATH/run
        folder=$(mktemp -d "$RUNNER_TEMP/benchlab.XXXXXX")
        echo "folder=$folder" >>"$GITHUB_OUTPUT"
        base=$INPUT_BASE
        case $base in *[!0]*) ;; *)
          echo "This event has no base revision. Give the action's input \`base\`." >&2
          exit 2
        esac
        # actions/checkout fetches a single commit.
        if ! git rev-parse --quiet --verify --end-of-options "$base^{commit}" >/dev/null; then
          git fetch --quiet --no-tags --end-of-options origin "${base#origin/}"
          base=$(git rev-parse FETCH_HEAD)
        fi
        status=0
        "$benchlab" bench.diff --build="$INPUT_BUILD" --task="$INPUT_TASK" --out="$folder" \
          -- "$base" "$INPUT_HEAD" || status=$?
        if [ -f "$folder/run.json" ]; then
          "$benchlab" results.export "$folder" --format markdown >>"$GITHUB_STEP_SUMMARY" || true
          "$benchlab" results.export "$folder" --format junit --out "$folder/junit.xml" || true
          "$benchlab" results.report "$folder" || true
        fi
        exit $status

    - name: Keep the report
      if: always() && steps.measure.outputs.folder != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        # A killed run leaves the files that its commands wrote, and those are not masked.
        path: |
          ${{ steps.measure.outputs.folder }}
          !${{ steps.measure.outputs.folder }}/work
          !${{ steps.measure.outputs.folder }}/duet
