# shellcheck shell=sh disable=SC2016
# Runs valgrind with a new BENCHLAB_IMAGE after each exec: valgrind.sh FOLDER ARGUMENT...
#
# A process keeps its id through exec, so valgrind would overwrite the files that it wrote before.
# It restarts itself through $VALGRIND_LAUNCHER, which is where the new name is chosen.

bl_launcher=$1/.launcher
shift
if [ "$(uname -m)" != x86_64 ]; then # Only there can timer_hook.py switch callgrind on later.
    for bl_word; do
        shift
        [ "$bl_word" = --instr-atstart=no ] || set -- "$@" "$bl_word"
    done
fi
printf '%s\n' '#!/bin/sh' 'read -r BENCHLAB_IMAGE _ </proc/uptime' \
    'export BENCHLAB_IMAGE VALGRIND_LAUNCHER="$0"' \
    "exec '$(command -v valgrind)' \"\$@\"" >"$bl_launcher" && chmod +x "$bl_launcher" || exit
exec "$bl_launcher" "$@"
