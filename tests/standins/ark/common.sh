[ -z "$STANDIN_CALLS" ] || printf '%s\n' "${0##*/} $*" >>"$STANDIN_CALLS"

die() {
    status=$1
    shift
    printf '%s\n' "$@" >&2
    exit "$status"
}

# The rest of the first line `# standin: $1 ...` in the file $2.
direction() {
    sed -n "s/^# standin: $1 //p" "$2" | head -n 1
}

is_bytecode() {
    [ "$(head -c 5 "$1" 2>/dev/null)" = PANDA ]
}

# As the real tools do once they are moved, it needs the libraries of its own build.
[ "$(cat "${LD_LIBRARY_PATH%%:*}/libarkbase.so" 2>/dev/null)" = "$version" ] ||
    die 127 "$0: error while loading shared libraries: libarkbase.so: cannot open shared object file"

