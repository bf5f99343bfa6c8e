# shellcheck shell=sh disable=SC2154
# The lab side of a remote target: runner.sh FUNCTION [ARGUMENT...]
#
# Where a link carries standard input, `serve` takes all requests of a run. Elsewhere each is a call of `once`.
# Files go to standard output. News goes to standard error, as lines that start with @.

detach() { # Becomes a program that leads a new process group.
    [ "$bl_detacher" != perl ] || exec perl -e 'setpgrp; exec @ARGV' "$@"
    exec setsid "$@"
}

perform() { # SLOT [REQUEST]: runs one job, and reports it once its group is dead.
    { report=$(detach "$bl_shell" "$bl_home/job.sh" "$@"); } 2>/dev/null
    case $report in took*) ;; *) return 1 ;; esac
    echo 0 0 1<>"$bl_home/$1.pid" || return
    written=-
    [ -s "$bl_home/$1.out" ] && written=${written}o
    [ -s "$bl_home/$1.err" ] && written=${written}e
    # shellcheck disable=SC2086 # Splitting makes it one line.
    echo "@ended $1 $written" $report >&2
}

look_up() { # SLOT: sets the group and the time limit of its job, and fails if there is none.
    { read -r group limit <"$bl_home/$1.pid"; } 2>/dev/null && [ "$group" != 0 ]
}

stop() { # SLOT
    look_up "$1" && kill -9 "-$group" 2>/dev/null
}

beat() { # SLOT: gives signs of life, and ends a job that has lost its host or is overdue without the host saying so.
    trap '' HUP PIPE
    exec </dev/null >/dev/null
    seen=
    while (exec sleep "$bl_period" 2>/dev/null); echo @beat >&2; do
        look_up "$1" || continue
        [ "$group" = "$seen" ] && age=$((age + bl_period)) || age=0
        seen=$group
        [ "$age" -le "$limit" ] || { stop "$1"; sweep "$bl_token:$1"; }
    done
    stop "$1"
}

forward() { # REQUEST: hands it to the job that waits for one. mksh has no printf of its own.
    if [ "$KSH_VERSION" ]; then print -r -- "$1"; else printf '%s\n' "$1"; fi >&6
}

serve() {
    beat command &
    heart=$!
    trap : HUP TERM
    exec 7>&1
    {
        trap : HUP TERM
        (while IFS= read -r line; do eval "$line"; done) 6>&1 >&7 7>&-
        kill -9 "$heart"
        detach sh "$0" finish $$ >&7 </dev/null
    } | {
        while perform command; do :; done
        echo @gone >&2
    } 7>&-
}

once() { # SLOT REQUEST: small outputs come along in hexadecimal, because hdc loses what follows a NUL.
    exec 2>&1
    beat "$1" &
    perform "$@"
    kill -9 $!
    for stream in out err; do
        [ -s "$bl_home/$1.$stream" ] || continue
        size=$(wc -c <"$bl_home/$1.$stream")
        echo "@file $stream $size"
        [ "${#size}" -gt 9 ] || [ "$size" -gt "$bl_inline" ] || od -An -v -tx1 "$bl_home/$1.$stream"
    done
    echo @over
}

finish() { # [ID]: ends everything of the run but that process, and removes the private folder.
    stop command
    sweep "$bl_token:" "$$ $1"
    cd / && { rm -rf "$bl_home" || { chmod -R u+rwx "$bl_home" && rm -rf "$bl_home"; }; } 2>/dev/null
}

"$@"
