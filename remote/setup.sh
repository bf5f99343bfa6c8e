# shellcheck shell=sh disable=SC2154,SC3028,SC3067
# Ends what an earlier use of $token left running, makes the private folder in $parent, and prints what the
# runner has to work with as name=value lines. Without comments it must fit in the 4 KiB of an old adb's command.

own() { # Makes a folder that only this user can enter, or finds one. Others may have taken the name in /tmp.
    [ -d "$1" ] || { mkdir -p "${1%/*}/" && mkdir -m 700 "$1"; }
    [ -d "$1" ] && [ ! -h "$1" ] && [ -O "$1" ]
}

runs_programs() { # Not where the file system is mounted noexec.
    touch "$1/job.sh" && chmod 700 "$1/job.sh" && [ -x "$1/job.sh" ]
}

settle() {
    own "$1/benchlab-$token" || return
    runs_programs "$1/benchlab-$token" && cd "$1" && return
    rm -rf "$1/benchlab-$token"
    echo "Programs cannot be run from $1." >&2
    false
}

first_of() {
    for program; do
        command -v "$program" >/dev/null && echo "$program" && return
    done
}

sweep "$token:"
for usual in /data/local/tmp "$TMPDIR" /tmp "$HOME" ''; do
    [ -d "$usual" ] && [ -w "$usual" ] && { [ "$parent" ] || settle "$usual" 2>/dev/null; } && break
done
case $parent in
'') [ "$usual" ] || { echo "None of /data/local/tmp, \$TMPDIR, /tmp and \$HOME will do." >&2 && exit 1; } ;;
\~ | \~/*) settle "$HOME${parent#?}" || exit ;;
/*) settle "$parent" || exit ;;
*) settle "$PWD/$parent" || exit ;;
esac
echo "home=${PWD%/}/benchlab-$token"
echo "usual=${usual:-$PWD}"
echo "hasher=$(first_of sha256sum sha1sum shasum md5sum)"
echo "detacher=$(first_of setsid perl)"
echo "date=$(command -v date)"

# bash has a clock of its own, and vendors write their set-up scripts for it.
shell=$(command -v bash || command -v sh)
echo "shell=$shell"
# shellcheck disable=SC2016
if [ "$(unset EPOCHREALTIME && "$shell" -c 'echo "$EPOCHREALTIME"')" ]; then
    echo clock=EPOCHREALTIME
elif date +%N 2>/dev/null | grep -q '^[0-9]\{9\}$'; then
    echo 'clock=date +%N'
elif [ -r /proc/uptime ]; then
    echo clock=/proc/uptime
else
    echo 'clock=date +%s'
fi
