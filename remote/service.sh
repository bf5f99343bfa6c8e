# shellcheck shell=sh
# One service of a suite file: service.sh FUNCTION STEM
#
# Its files are STEM.pid while it runs, and STEM.status once it has ended.

terminate() { # SIGTERM comes first, so that a server can remove its socket and lock files.
    if read -r group <"$1.pid" && [ ! -e "$1.status" ] && kill -TERM "-$group"; then
        tries=100
        until [ -e "$1.status" ] || [ $((tries -= 1)) = 0 ]; do sleep 0.05; done
    fi 2>/dev/null
    rm -f "$1.pid"
}

usage() { # Prints the ticks of CPU time of its session, the ticks in a second, and the peak in kB.
    read -r session 2>/dev/null <"$1.pid" && [ -r /proc/self/stat ] || return 0
    ticks=0 peak=0
    for process in /proc/[0-9]*; do
        { read -r line <"$process/stat"; } 2>/dev/null || continue
        # shellcheck disable=SC2086 # The fields after the name. Ended children are in the last two.
        set -- ${line##*) }
        [ "$4" = "$session" ] || continue
        ticks=$((ticks + ${12} + ${13} + ${14} + ${15}))
        # shellcheck disable=SC2046
        set -- $(grep VmHWM "$process/status" 2>/dev/null)
        [ "${2:-0}" -le "$peak" ] || peak=$2
    done
    echo "$ticks" "$(getconf CLK_TCK 2>/dev/null || echo 100)" "$peak"
}

state() { # Prints stopped, running, killed, or the exit status.
    if [ ! -e "$1.pid" ]; then
        echo stopped
    elif [ -s "$1.status" ]; then
        cat "$1.status"
    elif kill -0 "$(cat "$1.pid")" 2>/dev/null; then
        echo running
    else
        echo killed
    fi
}

"$@"
