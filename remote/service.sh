# shellcheck shell=sh
# One service of a suite file: service.sh FUNCTION STEM [ARGUMENT...]
#
# Its files are STEM.pid while it runs, STEM.status once it has ended, and STEM.log.

action=$1
stem=$2
shift 2

start() { # COMMAND...: returns only when setsid has moved the server out of this process group.
    if ! command -v setsid >/dev/null; then
        echo "A service needs setsid on the target." >&2
        exit 127
    fi
    mkdir -p "${stem%/*}" && rm -f "$stem.pid" "$stem.status" || exit
    # shellcheck disable=SC2016
    setsid sh -c 'trap : TERM; echo $$ >"$0.pid"; "$@"; echo $? >"$0.status"' "$stem" "$@" \
        >"$stem.log" 2>&1 &
    until [ -s "$stem.pid" ]; do sleep 0.01 2>/dev/null; done
}

terminate() { # SIGTERM comes first, so that a server can remove its socket and lock files.
    if read -r group <"$stem.pid" && [ ! -e "$stem.status" ] && kill -TERM "-$group"; then
        tries=100
        until [ -e "$stem.status" ] || [ $((tries -= 1)) = 0 ]; do sleep 0.05; done
    fi 2>/dev/null
    rm -f "$stem.pid"
}

state() { # Prints stopped, running, killed, or the exit status.
    if [ ! -e "$stem.pid" ]; then
        echo stopped
    elif [ -s "$stem.status" ]; then
        cat "$stem.status"
    elif kill -0 "$(cat "$stem.pid")" 2>/dev/null; then
        echo running
    else
        echo killed
    fi
}

"$action" "$@"
