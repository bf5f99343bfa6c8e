# shellcheck shell=sh
# Prepares the cases of a suite file: cases.sh FUNCTION [ARGUMENT...]

copy_work_folder() { # WORK OWN SKIPPED: gives a case its own copy, without the entry SKIPPED.
    cd "$1" && rm -rf "$2" && mkdir -p "$2" || exit
    for name in * .[!.]* ..?*; do
        if [ "$name" = "$3" ]; then
            continue
        elif [ -S "$name" ] || [ -p "$name" ]; then
            ln -s "$PWD/$name" "$2/$name" || exit
        elif [ -e "$name" ] || [ -L "$name" ]; then
            cp -pPR "./$name" "$2/" || exit
        fi
    done
}

# share_large_files WORK OWN: a matrix would otherwise hold a copy of a large input for each of its
# cases. Where hard links are not allowed, as on Android, the copies stay.
share_large_files() {
    cd "$2" || exit
    find . -type f -size +131072 | while IFS= read -r name; do
        cmp -s "$name" "$1/$name" && ln "$1/$name" "$name.$$" && mv -f "$name.$$" "$name"
    done 2>/dev/null
    true
}

find_pipefail_shell() {
    for shell in sh bash ksh mksh zsh; do
        if "$shell" -o pipefail -c : 2>/dev/null; then echo "$shell" && break; fi
    done
}

"$@"
