# shellcheck shell=sh disable=SC2094
# Detached jobs. Each has a folder in $jobs, which only this account can enter:
#
#   job.json   what it is, and whose        pid      its process, and the boot in which that is valid
#   order.json read and deleted at the start  log      its progress and errors
#   run/       the run, on a lab host       status   its exit status, once it has ended
#   files/     the inputs, on a lab host    waiting  exists while another run holds its target

umask 077
jobs=${XDG_STATE_HOME:-$HOME/.local/state}/benchlab/jobs
copies=${BENCHLAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/benchlab}/copies
kept_days=30

boot_id() {
    cat /proc/sys/kernel/random/boot_id 2>/dev/null || echo unknown
}

is_alive() { # Of the job in the current folder. Its process id may have been given out again.
    [ -f pid ] || return
    read -r pid boot <pid
    [ "$boot" = "$(boot_id)" ] && kill -0 "$pid" 2>/dev/null &&
        { [ ! -d /proc/self ] || grep -qF "${PWD##*/}" "/proc/$pid/cmdline"; }
}

state() { # Of the job in the current folder. A job writes its status before it exits.
    boot=
    if is_alive && [ ! -f status ]; then
        [ -f waiting ] && echo waiting || echo running
    elif [ -f status ]; then
        echo "finished $(cat status)"
    elif [ "$boot" ] && [ "$boot" != "$(boot_id)" ]; then
        echo rebooted
    else
        echo killed
    fi
}

watch() { # ID BYTES: prints the state, and what the log has after so many bytes.
    cd "$jobs/$1" 2>/dev/null || { echo unknown && return; }
    state
    tail -c "+$(($2 + 1))" log 2>/dev/null | od -An -v -tx1
}

list() { # Prints two lines for each job: its state, and its job.json.
    for folder in "$jobs"/*; do
        [ -s "$folder/job.json" ] && (cd "$folder" && state && cat job.json)
    done
    return 0
}

cancel() { # ID
    cd "$jobs/$1" && if is_alive; then kill -TERM "$pid"; fi
}

make_folder() { # ID: also deletes old jobs whose runs were collected.
    mkdir -p "$jobs/$1" && chmod 700 "$jobs" || return
    for folder in "$jobs"/*; do
        [ -z "$(find "$folder/collected" -mtime +$kept_days 2>/dev/null)" ] || rm -rf "$folder"
    done
    echo "$jobs/$1"
}

start_job() { # FOLDER UMASK COMMAND...: the command puts itself in the background.
    if ! { cd "$1" && rm -f status waiting connected collected && : >log &&
        umask "$2" && (shift 2 && exec "$@") >>log 2>&1; }; then
        rm -f "$1/order.json" # It may hold secrets.
        cat log >&2
        false
    fi
}

pack_run() { # ID: prints the path and the size of a tar file of its run, or nothing if it has none.
    cd "$jobs/$1" && [ -d run ] || return 0
    tar -cf run.tar -C run . && echo "$PWD/run.tar" && wc -c <run.tar
}

mark_collected() { # ID FOLDER...: deletes these folders of the job.
    cd "$jobs/$1" && shift && rm -rf "$@" && touch collected
}

unpack_inputs() { # FOLDER: makes it from FOLDER.tar.
    mkdir "$1" && tar -xof "$1.tar" -C "$1" && rm "$1.tar"
}

has_copy() { # DIGEST
    [ -d "$copies/$1" ]
}

unpack_copy() { # DIGEST ARCHIVE: also deletes the copies that have long been unused.
    mkdir -p "$copies/$1.$$" && tar -xzmof "$2" -C "$copies/$1.$$" || return
    has_copy "$1" || mv "$copies/$1.$$" "$copies/$1"
    rm -rf "$2" "$copies/$1.$$"
    find "$copies" -mindepth 1 -maxdepth 1 -mtime +$kept_days -exec rm -rf {} + 2>/dev/null
    return 0
}

prepare_copy() { # DIGEST: makes its environment if need be, and prints its interpreter.
    copy=$copies/$1
    touch "$copy"
    set -- sh "$copy/run" --version
    if command -v flock >/dev/null; then set -- flock "$copy/run" "$@"; fi
    "$@" >/dev/null && echo "$copy/.venv/bin/python"
}
