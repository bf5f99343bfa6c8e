# shellcheck shell=sh disable=SC2016
# Starts a service, with the files that service.sh reads: start_service.sh STEM LOG COMMAND...
#
# It returns only when setsid has moved the server out of this process group. Names start with bl_
# to keep clear of the user's variables.

if ! command -v setsid >/dev/null; then
    echo "A service needs setsid on the target." >&2
    exit 127
fi
bl_stem=$1
bl_log=$2
shift 2
mkdir -p "${bl_stem%/*}" && rm -f "$bl_stem.pid" "$bl_stem.status" || exit
setsid sh -c 'trap : TERM; echo $$ >"$0.pid"; "$@"; echo $? >"$0.status"' "$bl_stem" "$@" \
    >"$bl_log" 2>&1 &
until [ -s "$bl_stem.pid" ]; do sleep 0.01 2>/dev/null; done
