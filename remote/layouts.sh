# shellcheck shell=sh
# Puts other layouts of a program in the place of its copies: layouts.sh FUNCTION [ARGUMENT...]

find_copies() { # PROGRAM SIZE FOLDER...: prints each file in the folders that equals the program.
    program=$1 size=$2
    shift 2
    find "$@" -type f -size "${size}c" 2>/dev/null | while IFS= read -r file; do
        if [ -w "${file%/*}" ] && cmp -s "$program" "$file"; then printf '%s\n' "$file"; fi
    done
}

swap_in() { # LAYOUT COPY...
    while [ $# -gt 0 ]; do
        mv -f "$2" "$2.as-built" || exit
        ln "$1" "$2" 2>/dev/null || cp "$1" "$2" || exit
        shift 2
    done
}

swap_out() { # LAYOUT COPY...
    while [ $# -gt 0 ]; do
        mv -f "$2.as-built" "$2" || exit
        shift 2
    done
}

"$@"
