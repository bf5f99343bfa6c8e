# shellcheck shell=sh
# Runs a shell line until standard input ends, as it does when benchlab is killed: tether.sh LINE
#
# The line's output is dropped. adb and hdc would not notice that nobody reads it any more. The
# caller's pipe stays open as descriptor 4, so that the caller sees when the line has ended.

exec 3<&0 4>&1 >/dev/null 2>&1
{
    cat <&3
    kill -9 -$$ || kill -9 $$ # The whole group, because the client may be behind a wrapper.
} 4>&- &
eval "exec $1" </dev/null 3<&-
