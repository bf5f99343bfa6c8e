# shellcheck shell=sh disable=SC2154,SC3028,SC3045
# Runs and times one command, as the leader of a new process group: invocation.sh SLOT [REQUEST]
#
# A request is one line of shell that sets "$@", bl_limit, bl_cwd, bl_changes, bl_mask and bl_mark.
# Without that argument the invocation reads it from standard input. So the shell has already
# started when the request arrives.
#
# It prints the words that Report in runner.py reads. The host does the arithmetic, because mksh's
# numbers overflow at 32 bits. Names start with bl_ to keep clear of the user's variables.

case $bl_clock in
EPOCHREALTIME) bl_read_clock() { bl_now=$EPOCHREALTIME; } ;;
'date +%N') bl_read_clock() { bl_now=$("$bl_date" +%s.%N); } ;;
/proc/uptime) bl_read_clock() { read -r bl_now bl_rest </proc/uptime; } ;;
*) bl_read_clock() { bl_now=$("$bl_date" +%s); } ;;
esac

bl_read_uptime() { # Unlike the time of day, it is never set.
    bl_uptime=
    { read -r bl_uptime bl_rest </proc/uptime; } 2>/dev/null
}

bl_read_last_pid() { # The id that the kernel gave out last.
    bl_last_pid=
    { read -r bl_rest bl_rest bl_rest bl_rest bl_last_pid </proc/loadavg; } 2>/dev/null
    : "$bl_rest"
}

# Succeeds if no process that started during the command is alive, which saves a search of /proc.
# Ids wrap around, so this only trusts a short command during which few were given out.
bl_nothing_left() {
    [ "$bl_first_pid" ] && [ "${bl_start%[.,]*}" = "${bl_end%[.,]*}" ] || return
    bl_read_last_pid
    [ "$bl_last_pid" -gt "$bl_first_pid" ] || return
    [ "$bl_last_pid" -lt $((bl_first_pid + 64)) ] || return
    while [ "$bl_last_pid" -gt "$bl_first_pid" ]; do
        [ ! -d "/proc/$bl_last_pid" ] || return
        bl_last_pid=$((bl_last_pid - 1))
    done
}

bl_slot=$bl_home/$1
bl_request=$2
[ "$bl_request" ] || IFS= read -r bl_request || exit
echo started
eval "$bl_request"

# The pid file is overwritten in place, because truncating it would make ext4 flush it.
if ! { echo "$$ $bl_limit $bl_mark" 1<>"$bl_slot.pid" &&
    true >"$bl_slot.out" && true >"$bl_slot.err"; }; then
    echo full
    exit
fi
exec 4>>"$bl_slot.out" 5>>"$bl_slot.err" </dev/null

if [ "$bl_mask" ] && ! taskset -p "$bl_mask" $$ >/dev/null 2>&5; then
    echo unpinned
    exit
fi
if [ "$bl_mark" != script ]; then
    # shellcheck source=/dev/null
    [ ! -f "$bl_home/environment" ] || . "$bl_home/environment"
    # See marks.sh. dash and old busybox call this limit -w.
    { ulimit -S -x "$bl_id$bl_mark" || ulimit -S -w "$bl_id$bl_mark"; } 2>/dev/null
fi
export BENCHLAB_RUN="$bl_token:$bl_mark"
[ -d "$bl_cwd" ] || echo no-cwd
trap : HUP INT QUIT TERM USR1 USR2 # A command may signal its whole group.

# Uptime is read between two clock readings on each side, so the host can tell a step of the clock
# from a pause of this shell.
bl_read_last_pid
bl_first_pid=$bl_last_pid
bl_read_clock
bl_before=$bl_now
bl_read_uptime
bl_uptime_start=$bl_uptime
bl_read_clock
bl_start=$bl_now
(
    cd "$bl_cwd" || exit 127
    eval "$bl_changes"
    exec "$@"
) >&4 2>&5 4>&- 5>&-
bl_status=$?
bl_read_clock
bl_end=$bl_now
times
bl_read_uptime
bl_read_clock

echo "status=$bl_status before=$bl_before start=$bl_start end=$bl_end after=$bl_now"
echo "uptime_start=$bl_uptime_start uptime_end=$bl_uptime"
if bl_nothing_left 2>/dev/null; then
    echo nothing-left
elif [ "$bl_mark" != script ] && [ "$bl_mark" != 000 ]; then
    # After `setsid server &` the shell may exit before the server has left the group.
    sleep 0.1
fi
kill -9 -$$
