# shellcheck shell=sh
# Starts hdc's server unless one is running, and prints `started` if it did.
#
# The client forks the server without setsid. So the client gets a process group of its own, or the
# server would be killed with this script. Whatever is left in that group is a new server.

if command -v setsid >/dev/null; then
    set -- setsid
elif command -v perl >/dev/null; then
    set -- perl -e 'setpgrp; exec @ARGV'
fi
"$@" hdc start </dev/null >/dev/null 2>&1 &
wait $!
if kill -0 "-$!" 2>/dev/null; then echo started; fi
