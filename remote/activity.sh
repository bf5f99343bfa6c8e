# shellcheck shell=sh
# Runs a command and watches its processes: activity.sh REPORT PROGRAM ARGUMENT...
#
# For each look, the report gets "running N" with the number of threads that want a CPU, and
# "writes PATH" for each file that is open for writing.

report=$1
shift

read_stat() { # The name in parentheses may hold spaces, so the fields are counted after it.
    { read -r line <"$1/stat"; } 2>/dev/null || return
    # shellcheck disable=SC2086
    set -- ${line##*) }
    state=$1 parent=$2 group=$3
}

is_member() { # A program such as timeout starts a group of its own.
    [ "$1" != "/proc/$watcher" ] && read_stat "$1" || return
    [ "$group" = "$own" ] || case "$members " in *" /proc/$parent/fd "*) ;; *) false ;; esac
}

look() {
    running=0 members=
    for process in /proc/[0-9]*; do
        if is_member "$process"; then
            members="$members $process/fd"
            for thread in "$process"/task/*; do
                if read_stat "$thread" && [ "$state" = R ]; then running=$((running + 1)); fi
            done
        fi
    done
    echo "running $running"
    # shellcheck disable=SC2012,SC2086
    ls -l $members 2>/dev/null | sed -n 's|^l.w[^>]*-> /|writes /|p'
}

watch() {
    read -r watcher line </proc/self/stat
    read_stat "/proc/$$"
    own=$group
    while sleep 0.005; do look; done
}

watch >"$report" 2>/dev/null &
(exec "$@")
status=$?
kill $! 2>/dev/null
exit "$status"
