# shellcheck shell=sh disable=SC2154
# The target's side of a link: runner.sh FUNCTION [ARGUMENT...]
#
# On a link with standard input, `serve` takes all requests of a run. On others, each request is a
# call of `once`. Files go to standard output. Events go to standard error, as lines that start
# with @. A slot is the name of an invocation's files: SLOT.pid, SLOT.out and SLOT.err.

encoder=
padding=0123456789abcdef
for _ in 1 2 3 4 5 6 7 8 9; do padding=$padding$padding; done # 8 KiB

detach() { # Executes a program as the leader of a new process group.
    [ "$bl_detacher" != perl ] || exec perl -e 'setpgrp; exec @ARGV' "$@"
    exec setsid "$@"
}

run_invocation() { # SLOT [REQUEST]: runs one invocation, ends what it left, and reports it.
    { report=$(detach "$bl_shell" "$bl_home/invocation.sh" "$@"); } 2>/dev/null
    if [ ! -f "$bl_home/invocation.sh" ]; then
        echo @deleted >&2
        return 1
    fi
    case $report in started*) ;; *) return 1 ;; esac
    if read_pid_file "$1"; then
        [ "$mark" = script ] || check_command "$1"
        echo 0 0 0 1<>"$bl_home/$1.pid"
    fi 2>/dev/null
    check_disk "$1" 2>/dev/null
    for stream in out err; do
        [ -s "$bl_home/$1.$stream" ] || continue
        report="$report $stream"
        [ ! "$encoder" ] || send_output "$1" "$stream"
    done
    # shellcheck disable=SC2086 # Splitting makes it one line.
    echo "@ended $1" $report >&2
}

# send_output SLOT STREAM: a small output goes ahead of the report, which saves a round trip. Each
# line is a write of its own, because other invocations write events too.
send_output() {
    # shellcheck disable=SC2046 # The seventh word is then the size.
    set -- "$1" "$2" $(ls -lnd "$bl_home/$1.$2")
    [ "${#7}" -le 9 ] && [ "$7" -le "$bl_inline" ] || return
    for piece in $("$encoder" <"$bl_home/$1.$2"); do echo "@output $1 $2 $7 $piece"; done >&2
}

check_command() { # SLOT: adds to $report what else the host must know about a command.
    case $report in *nothing-left*) ;; *) check_daemons ;; esac
    [ -d "$bl_home/work" ] || report="$report no-work"
    # A script may have found the disk full during the command, and made room since.
    [ -f "$bl_home/reserve" ] || report="$report full"
    if has_too_much_output "$1"; then
        report="$report too-much-output"
        for file in "$bl_home/$1.out" "$bl_home/$1.err"; do
            { head -c "$bl_kept_output" || dd bs="$bl_kept_output" count=1; } <"$file" >"$file.start"
            mv -f "$file.start" "$file"
        done
    fi
}

check_daemons() { # Only mark 000 is killed here. The host ends the others with their scope.
    if [ "$mark" = 000 ]; then
        kill_marked "$mark" '' "$group"
        [ "$killed" ] && report="$report killed"
    else
        find_marked "$mark" '' "$group"
    fi
    [ "$found" ] && report="$report left-running"
}

has_too_much_output() { # SLOT
    for file in "$bl_home/$1.out" "$bl_home/$1.err"; do
        [ -s "$file" ] || continue
        # shellcheck disable=SC2046 # The fifth word is the size. busybox's wc would read the file.
        set -- $(ls -lnd "$file")
        # In kilobytes, because mksh's numbers overflow at 32 bits.
        [ "${#5}" -gt 3 ] && [ "${5%???}" -ge "$bl_max_output" ] && return
    done
    return 1
}

# check_disk SLOT: many programs ignore a failed write and exit 0, so try a write afterwards.
# On a full disk, delete the slot's output and the reserve, so that the clean-up scripts can run.
check_disk() {
    echo "$padding" >>"$bl_home/$1.probe" || report="$report full"
    true >"$bl_home/$1.probe"
    case $report in *full*) rm -f "$bl_home/$1.out" "$bl_home/$1.err" "$bl_home/reserve" ;; esac
}

read_pid_file() { # SLOT: sets its group, time limit and mark. Fails if nothing is running there.
    { read -r group limit mark <"$bl_home/$1.pid"; } 2>/dev/null && [ "$group" != 0 ]
}

stop() { # SLOT
    if read_pid_file "$1"; then
        kill -9 "-$group" 2>/dev/null
    elif [ ! -d "$bl_home" ]; then
        kill_marked 000 # The pid file was deleted with its folder.
    fi
}

# heartbeat SLOT: tells the host that the link is alive. Stops an invocation that writes too much,
# that has lost its host, or that is overdue although the host has not said so.
heartbeat() {
    trap '' HUP PIPE
    exec </dev/null >/dev/null
    seen=
    while (exec sleep "$bl_period" 2>/dev/null); echo @beat >&2; do
        read_pid_file "$1" || continue
        [ "$group" = "$seen" ] && age=$((age + bl_period)) || age=0
        seen=$group
        if [ "$age" -gt "$limit" ] || has_too_much_output "$1" 2>/dev/null; then
            stop "$1"
        fi
    done
    stop "$1" && [ "$mark" != script ] && kill_marked "$mark"
}

forward() { # REQUEST: hands it to the invocation that waits for one. mksh has no built-in printf.
    if [ "$KSH_VERSION" ]; then print -r -- "$1"; else printf '%s\n' "$1"; fi >&6
}

# serve KEY: only a line that starts with the key is a request. If an upload breaks off, the rest of
# its file arrives here, and must not be run.
serve() {
    encoder=$(command -v base64)
    heartbeat command &
    heartbeat_pid=$!
    trap : HUP TERM
    exec 7>&1
    {
        trap : HUP TERM
        (while IFS= read -r line; do
            case $line in "$1"*) eval "${line#"$1"}" ;; esac
        done) 6>&1 >&7 7>&-
        kill -9 "$heartbeat_pid"
        # Without its file the runner cannot start again, so it ends the processes from here.
        [ -f "$0" ] || kill_marked '' "$$ $(exec sh -c 'echo $PPID')"
        detach sh "$0" finish $$ >&7 </dev/null
    } | {
        while run_invocation command; do :; done
        echo @gone >&2
    } 7>&-
}

once() { # SLOT REQUEST: small outputs come along in hexadecimal, because hdc stops at a NUL.
    exec 2>&1
    heartbeat "$1" &
    heartbeat_pid=$!
    trap : HUP TERM PIPE # Outlive the link, to kill what the invocation left.
    run_invocation "$@"
    kill -9 "$heartbeat_pid"
    # Linux can drop the last output of a terminal that closes while its reader is interrupted.
    # Ending together with the heartbeat caused that in about one call of 1,000.
    wait "$heartbeat_pid" 2>/dev/null
    for stream in out err; do
        [ -s "$bl_home/$1.$stream" ] || continue
        size=$(wc -c <"$bl_home/$1.$stream")
        echo "@file $stream $size"
        [ "${#size}" -gt 9 ] || [ "$size" -gt "$bl_inline" ] || od -An -v -tx1 "$bl_home/$1.$stream"
    done
    echo @over
}

# watch: on a link without standard input, this call lasts as long as the run. When the call ends,
# however that happens, a process that has outlived it ends the run's processes.
watch() {
    detach sh "$0" finish_when_cut_off &
    wait
}

finish_when_cut_off() {
    trap '' HUP PIPE
    while sleep "$bl_period" && echo @beat; do :; done 2>/dev/null
    finish ''
}

detach_output() { # SLOT: gives later invocations new files, because a daemon keeps these open.
    rm -f "$bl_home/$1.out" "$bl_home/$1.err"
}

finish() { # [ID]: kills all processes of the run but that one, and removes the run's files.
    stop command
    kill_marked '' "$$ $1"
    {
        rm -rf "$(cat "$bl_home/incoming")" # It names the folder of an unfinished upload.
        cd / && { rm -rf "$bl_home" || { chmod -R u+rwx "$bl_home" && rm -rf "$bl_home"; }; }
    } 2>/dev/null
}

"$@"
