# shellcheck shell=sh disable=SC3067
# The target's side of file transfers: files.sh FUNCTION [ARGUMENT...]
# It runs in the private folder, under `set -e`.

open_cache() { # PARENT DAYS: makes this user's cache, drops old files, and prints its path.
    # shellcheck disable=SC2046 # $5 is then the user's id. toybox's `id` fails for a nameless user.
    set -- "$1" "$2" $(ls -nd .)
    cache=$1/benchlab-cache-$5
    mkdir -p "$1"
    mkdir -m 700 "$cache" 2>/dev/null || :
    if [ ! -O "$cache" ] || [ -h "$cache" ]; then
        echo "$cache is not a folder of this user." >&2
        exit 1
    fi
    find "$cache" -type f -mtime "+$2" -exec rm -f {} + 2>/dev/null || :
    cd "$cache" && pwd
}

copy_for_download() { # SOURCE COPY HASHER: prints the source's kind, and the copy's digest.
    cd work || exit
    if [ -d "$1" ]; then
        echo folder
        tar -cf "$2" -C "$1" .
    elif [ -e "$1" ]; then
        [ -x "$1" ] && echo program || echo file
        cat "$1" >"$2"
    else
        echo nothing
        exit
    fi
    "$3" <"$2"
}

"$@"
