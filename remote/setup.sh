# shellcheck shell=sh disable=SC2154,SC3028,SC3067
# Kills what an earlier use of $bl_token left running, makes the private folder in $parent, and
# prints what the runner can use as name=value lines. Together with marks.sh and without comments,
# it must fit in the 4 KiB that an old adb takes in one command.

# Makes or finds a folder that only this user can enter. Another user may have taken the name.
own_folder() {
    [ -d "$1" ] || { mkdir -p "${1%/*}/" && mkdir -m 700 "$1"; }
    [ -d "$1" ] && [ ! -h "$1" ] && [ -O "$1" ]
}

runs_programs() { # Not where the file system is mounted noexec.
    touch "$1/invocation.sh" && chmod 700 "$1/invocation.sh" && [ -x "$1/invocation.sh" ]
}

has_room() { # Also sets aside a reserve, which the runner deletes when the disk fills up.
    rm -f "$1/reserve"
    { printf %131072s '' >"$1/reserve"; } 2>/dev/null
}

enter_folder() {
    own_folder "$1/benchlab-$bl_token" || return
    if ! has_room "$1/benchlab-$bl_token"; then
        echo "Cannot write in $1: No space left on device." >&2
    elif ! runs_programs "$1/benchlab-$bl_token"; then
        echo "Programs cannot be run from $1, which is mounted noexec." >&2
    else
        cd "$1" && return
    fi
    rm -rf "$1/benchlab-$bl_token"
    false
}

first_of() {
    for program; do
        command -v "$program" >/dev/null && echo "$program" && return
    done
}

kill_marked ''
for usual in /data/local/tmp "$TMPDIR" /tmp "$HOME" ''; do
    if [ ! -d "$usual" ] || [ ! -w "$usual" ]; then continue; fi
    if [ "$parent" ] || enter_folder "$usual"; then break; fi
done
case $parent in
'')
    if [ ! "$usual" ]; then
        echo "None of /data/local/tmp, \$TMPDIR, /tmp and \$HOME can be used." >&2
        exit 1
    fi
    ;;
\~ | \~/*) enter_folder "$HOME${parent#?}" || exit ;;
/*) enter_folder "$parent" || exit ;;
*) enter_folder "$PWD/$parent" || exit ;;
esac
echo "home=${PWD%/}/benchlab-$bl_token"
echo "usual=${usual:-$PWD}"
echo "hasher=$(first_of sha256sum sha1sum shasum md5sum)"
echo "detacher=$(first_of setsid perl)"
echo "procfs=$([ -r /proc/self/environ ] && echo yes)"
echo "head_bytes=$(echo yes | head -c 3 2>/dev/null)"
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
