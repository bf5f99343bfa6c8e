# shellcheck shell=sh disable=SC2154,SC3028
# Runs and times one command, as the leader of a new process group: job.sh SLOT [REQUEST]
#
# A request is one line of shell that sets "$@", bl_limit, bl_cwd, bl_changes, bl_mask and bl_role. Without one as
# an argument this waits for it on standard input, so that its own start is over before the request comes.
# Prints "took", and unless it is killed the status, two clock readings and the CPU times. The host subtracts,
# because mksh's numbers overflow at 32 bits. Names start with bl_ to keep clear of the user's variables.

case $bl_clock in
EPOCHREALTIME) bl_look() { bl_now=$EPOCHREALTIME; } ;;
'date +%N') bl_look() { bl_now=$("$bl_date" +%s.%N); } ;;
/proc/uptime) bl_look() { read -r bl_now bl_idle </proc/uptime && : "$bl_idle"; } ;;
*) bl_look() { bl_now=$("$bl_date" +%s); } ;;
esac

bl_slot=$bl_home/$1
bl_request=$2
[ "$bl_request" ] || IFS= read -r bl_request || exit
echo took
eval "$bl_request"
echo "$$ $bl_limit" 1<>"$bl_slot.pid" || exit # Truncating would make ext4 flush the file.
exec 4>"$bl_slot.out" 5>"$bl_slot.err" </dev/null
[ -z "$bl_mask" ] || taskset -p "$bl_mask" $$ >/dev/null 2>&5 || { echo unpinned && exit; }
if [ "$bl_role" = command ] && [ -f "$bl_home/environment" ]; then
    # shellcheck source=/dev/null
    . "$bl_home/environment"
fi
export BENCHLAB_RUN="$bl_token:$bl_role"
trap : HUP INT QUIT TERM USR1 USR2 # A command may signal its whole group.

bl_look
bl_start=$bl_now
(
    cd "$bl_cwd" || exit 127
    eval "$bl_changes"
    exec "$@"
) >&4 2>&5 4>&- 5>&-
bl_status=$?
bl_look

echo "$bl_status $bl_start $bl_now"
times
kill -9 -$$
