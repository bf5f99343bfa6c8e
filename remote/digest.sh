# shellcheck shell=sh disable=SC2046
# Prints a line for each file or program: its digest, or nothing if it cannot be read.
# digest.sh MAX_KIB FOLDER NAME...
#
# A larger file is known by its size. Programs are searched in FOLDER, if given, before PATH.

max_kib=$1
PATH=${2:+$2:}$PATH
shift 2

digest() {
    case $1 in /*) file=$1 ;; *) file=$(command -v "$1") ;; esac
    if [ "${file#/}" = "$file" ] || [ ! -f "$file" ] || [ ! -r "$file" ]; then
        echo
    elif [ "$(find -L "$file" -size "+${max_kib}k")" ]; then
        set -- $(ls -nL "$file")
        echo "size:$5"
    elif sum=$(sha256sum <"$file" 2>/dev/null); then
        echo "sha256:${sum%% *}"
    else
        set -- $(cksum <"$file")
        echo "cksum:$1"
    fi
}

for name; do digest "$name"; done
