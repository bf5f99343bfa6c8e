[ -z "$STANDIN_CALLS" ] || printf '%s\n' "${0##*/} $*" >>"$STANDIN_CALLS"

die() {
    status=$1
    shift
    printf '%s\n' "$@" >&2
    exit "$status"
}

# The rest of the first comment `standin: $1 ...` in the file $2, or else $3.
direction() {
    sed -n "s/^[#/]* standin: $1 //p" "$2" | head -n 1 | grep . || echo "$3"
}

# The methods of the program $1, as the VM's logs name them.
methods() {
    sed -n -e '/<external/d' -e 's/^\.function [^ ]* \([a-z_0-9]*\)(.*/_GLOBAL::\1/p' \
        -e 's/^final class \(benchlab_Case[0-9]*\) .*/\1::loop/p' "$1"
    class=$(sed -n 's/^    state: \([A-Za-z]*\) = .*/\1/p' "$1" | head -n 1)
    sed -n "s/.*i < count; i++) .*state\.\([A-Za-z]*\)().*/$class::\1/p" "$1"
}

is_bytecode() {
    [ "$(head -c 5 "$1" 2>/dev/null)" = PANDA ]
}

# As the real tools do once they are moved, it needs the libraries of its own build.
[ "$(cat "${LD_LIBRARY_PATH%%:*}/libarkbase.so" 2>/dev/null)" = "$version" ] ||
    die 127 "$0: error while loading shared libraries: libarkbase.so: cannot open shared object file"

