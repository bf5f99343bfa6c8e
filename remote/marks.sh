# shellcheck shell=sh disable=SC2034,SC2154
# Finds and kills the processes of a run. It is part of setup.sh and of runner.sh.
#
# invocation.sh gives each command a mark of three digits, in two places that its children inherit:
# - the variable BENCHLAB_RUN=TOKEN:MARK;
# - the soft limit on file locks, which is $bl_id followed by the mark. Linux ignores that limit,
#   and it survives `env -i` and servers that overwrite their environment to set their title.

# find_marked MARK SPARED_IDS SPARED_GROUP: sets $found to the ids of the live processes with this
# mark. An empty mark stands for all processes of the run.
find_marked() {
    found=
    # shellcheck disable=SC2013 # These names hold no spaces.
    for file in $(grep -ls -e "BENCHLAB_RUN=$bl_token:$1" \
        -e "^Max file locks  *$bl_id${1:-[0-9][0-9][0-9]} " \
        /proc/[0-9]*/environ /proc/[0-9]*/limits); do
        pid=${file#/proc/}
        pid=${pid%/*}
        case " $2 $found " in *" $pid "*) continue ;; esac
        read -r stat <"/proc/$pid/stat" || continue
        stat=${stat##*") "} # The state, the parent, the group and so on.
        case $stat in Z*) continue ;; esac
        stat=${stat#* * }
        [ "${stat%% *}" = "$3" ] || found="$found $pid"
    done 2>/dev/null
}

# kill_marked MARK SPARED_IDS SPARED_GROUP: kills those processes and the groups that they lead.
# Sets $killed if it killed any, and leaves in $found those that it was not allowed to kill.
kill_marked() {
    killed=
    for _ in 1 2 3 4 5 6 7 8; do # A process may fork while it is being killed.
        find_marked "$@"
        [ "$found" ] || break
        denied=
        for pid in $found; do
            kill -9 "-$pid"
            if kill -9 "$pid" || [ ! -d "/proc/$pid" ]; then
                killed=1
            else
                denied="$denied $pid"
            fi
        done 2>/dev/null
        found=$denied
    done
}
