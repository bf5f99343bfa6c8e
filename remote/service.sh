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
