#!/usr/bin/env bash
# The Action's step for downloaded artifacts: joins the shards among them, and posts each verdict.
set -euo pipefail
benchlab=$GITHUB_ACTION_PATH/run
"$benchlab" --version # The first use installs it.
runs=$(realpath -- "$INPUT_RUNS")
cd "$RUNNER_TEMP" # A checkout's lab file could be a fork's.

comment() {
    [ -z "$GITHUB_TOKEN" ] || "$benchlab" results.comment "$1" --key="$2" || true
}

is_shard() {
    "$GITHUB_ACTION_PATH/.venv/bin/python" -I -c '
import json, sys
sys.exit(not json.load(open(sys.argv[1], "rb"))["options"].get("shard"))' "$1"
}

# actions/download-artifact makes a folder for each artifact, but none for a single one.
mapfile -d '' records < <(find "$runs" -maxdepth 2 -type f -name run.json -print0 | sort -z)
if [ ${#records[@]} = 0 ]; then
    echo "error: $INPUT_RUNS holds no run of benchlab." >&2
    exit 2
fi
shards=()
for record in "${records[@]}"; do
    folder=${record%/*}
    if is_shard "$record"; then
        shards+=("$folder")
    elif [ "$folder" = "$runs" ]; then
        comment "$folder" benchlab
    else
        comment "$folder" "${folder##*/}"
    fi
done
[ ${#shards[@]} != 0 ] || exit 0

whole=$(mktemp -d "$RUNNER_TEMP/benchlab.XXXXXX")
status=0
"$benchlab" results.merge "${shards[@]}" --out="$whole" || status=$?
if [ -f "$whole/run.json" ]; then
    "$benchlab" results.export "$whole" --format markdown >>"$GITHUB_STEP_SUMMARY" || true
    comment "$whole" benchlab
fi
exit "$status"
