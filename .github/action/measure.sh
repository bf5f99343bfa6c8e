#!/usr/bin/env bash
# The Action's step: runs bench.diff, writes the summary and the reports, and exits as bench.diff did.
set -euo pipefail
benchlab=$GITHUB_ACTION_PATH/run
"$benchlab" --version # The first use installs it.

commits=$("$GITHUB_ACTION_PATH/.venv/bin/python" "$GITHUB_ACTION_PATH/.github/action/commits.py")
read -r base head <<<"$commits"

folder=$(mktemp -d "$RUNNER_TEMP/benchlab.XXXXXX")
# A killed run leaves the files that its commands wrote in work and duet, and those are not masked.
cat >>"$GITHUB_OUTPUT" <<END
folder=$folder
suffix=${folder##*.}
files<<FILES
$folder
!$folder/work
!$folder/duet
FILES
END

flags=(${INPUT_BUILD:+"--build=$INPUT_BUILD"} ${INPUT_TASK:+"--task=$INPUT_TASK"} ${INPUT_SHARD:+"--shard=$INPUT_SHARD"})
[ "${INPUT_EXPLAIN:-}" != true ] || flags+=(--explain)
status=0
"$benchlab" bench.diff "${flags[@]}" --out="$folder" "$base" "$head" || status=$?
echo "status=$status" >>"$GITHUB_OUTPUT"
if [ -f "$folder/run.json" ]; then
    "$benchlab" results.export "$folder" --format markdown >>"$GITHUB_STEP_SUMMARY" || true
    "$benchlab" results.export "$folder" --format junit --out "$folder/junit.xml" || true
    "$benchlab" results.report "$folder" || true
else
    echo "benchlab measured nothing, and ended with exit status $status. The job's log has the cause." >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
