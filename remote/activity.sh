# shellcheck shell=sh
# Runs a command and watches its processes: activity.sh REPORT threads|memory PROGRAM ARGUMENT...
#
# For each look, the report gets "running N" with the number of threads that want a CPU. Every
# fourth look adds "writes PATH" for each file that is open for writing. With `memory`, a look
# gives "peak KIB" and "faults PROCESS N" for each process instead, and the end "faults all N".

report=$1 subject=$2
shift 2

read_stat() { # The name in parentheses may hold spaces, so the fields are counted after it.
    { read -r line <"$1/stat"; } 2>/dev/null || return
    # shellcheck disable=SC2086
    set -- ${line##*) }
    state=$1 parent=$2 group=$3 faults=$8 faults_of_children=$9
}

# A shell reads a file byte by byte. If each look read the status of every process, a busy machine
# would leave time for hardly any look. So processes that are older than the command are skipped.
for process in /proc/[0-9]*; do
    eval "older_${process#/proc/}=true"
done

is_member() { # A program such as timeout starts a group of its own.
    eval "\${older_${1#/proc/}:-false}" && return 1
    [ "$1" != "/proc/$watcher" ] && read_stat "$1" || return
    [ "$group" = "$own" ] || case "$members " in *" /proc/$parent/fd "*) ;; *) false ;; esac
}

look_at_memory() { # A process that has ended has no peak, and its faults must then stay unseen.
    while read -r key size line; do
        [ "$key" != VmHWM: ] || { printf 'peak %s\nfaults %s %s\n' "$size" "$1" "$faults"; break; }
    done <"$1/status"
}

look() {
    running=0 members=
    for process in /proc/[0-9]*; do
        if is_member "$process"; then
            members="$members $process/fd"
            [ "$subject" = threads ] || { look_at_memory "$process"; continue; }
            for thread in "$process"/task/*; do
                if read_stat "$thread" && [ "$state" = R ]; then running=$((running + 1)); fi
            done
        fi
    done
    # Without members, the command has not started yet, or has ended.
    [ -n "$members" ] && [ "$subject" = threads ] || return
    echo "running $running"
    looks=$((looks + 1))
    [ $((looks % 4)) = 1 ] || return # Listing the files costs more than all the rest.
    # shellcheck disable=SC2012,SC2086
    ls -l $members 2>/dev/null | sed -n 's|^l.w[^>]*-> /|writes /|p'
}

watch() {
    read -r watcher line </proc/self/stat
    read_stat "/proc/$$"
    own=$group looks=0
    while sleep 0.005; do look; done
}

: >"$report"
watch >>"$report" 2>/dev/null &
(exec "$@")
status=$?
read_stat "/proc/$$" && echo "faults all $faults_of_children" >>"$report"
kill $! 2>/dev/null
exit "$status"
