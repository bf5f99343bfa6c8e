#!/bin/sh
# Stands in for a linker during a build. It runs the real one with the same arguments, and then
# keeps in a folder under $BENCHLAB_LINKS what is needed to repeat the link. Its name says who
# calls it: collect2 for GCC, toolexec for Go, and the name of a linker for Clang.

tools=${0%/*/*}

first_program() { # NAME FOLDERS: prints the first program of this name that is no stand-in.
    IFS=:
    for folder in $2; do
        case $folder in "$tools"/*) continue ;; esac
        [ -x "$folder/$1" ] && [ ! -d "$folder/$1" ] && echo "$folder/$1" && return
    done
    echo "$1"
}

clang_linker() { # NAME: prints the linker that the calling Clang would have chosen.
    caller=$(readlink "/proc/$PPID/exe")
    line=/proc/$PPID/cmdline
    case ${caller##*/} in
    clang*)
        { head -z -n 1 "$line" && printf '%s\0' "-print-prog-name=$1" && tail -z -n +2 "$line"; } |
            xargs -0 -x -n 99999 env "CCC_OVERRIDE_OPTIONS=${CCC_OVERRIDE_OPTIONS% +-B*}" | grep .
        ;;
    *) false ;;
    esac 2>/dev/null || first_program "$1" "${caller%/*}:$PATH"
}

expanded() { # ARGUMENT...: prints one a line, with the content of each response file in its place.
    for word; do
        case $word in
        @*) [ -f "${word#@}" ] && xargs printf '%s\n' <"${word#@}" && continue ;;
        esac
        printf '%s\n' "$word"
    done
}

fresh_files() { # Prints each file that a line names and that the build has made.
    while IFS= read -r word; do
        case $word in -*=* | "packagefile "*) word=${word#*=} ;; esac
        case $word in /*) ;; *) word=$PWD/$word ;; esac
        # shellcheck disable=SC3013 # Every shell on Linux has -nt.
        [ -f "$word" ] && [ "$word" -nt "$BENCHLAB_LINKS/started" ] && printf '%s\0' "$word"
        case $word in */importcfg.link) fresh_files <"$word" ;; esac
    done
}

record() { # LINKER ARGUMENT...
    link=$(mktemp -d "$BENCHLAB_LINKS/link-XXXXXX") && mkdir "$link/files" || return
    printf '%s\n' "$PWD" >"$link/folder"
    # Only the variables that linkers read are kept, as others may be secrets.
    names='PATH|(COMPILER|LIBRARY|LD_LIBRARY|LD_RUN)_PATH|COLLECT_\w+|GCC_EXEC_PREFIX'
    env | grep -E "^($names|GO(ROOT\w*|OS|ARCH|AMD64|ARM|ARM64|EXPERIMENT))=" >"$link/variables"
    expanded "$@" >"$link/command"
    # The build may delete its objects. A hard link keeps them at no cost.
    { echo a.out && tail -n +2 "$link/command"; } | fresh_files >"$link/names"
    xargs -0 cp -n --parents -t "$link/files" -l <"$link/names" ||
        xargs -0 cp -n --parents -t "$link/files" <"$link/names"
}

case ${0##*/} in
collect2) set -- "$(first_program collect2 "$COMPILER_PATH")" "$@" ;;
toolexec) if [ "${1##*/}" != link ] || [ "${2-}" = -V=full ]; then exec "$@"; fi ;;
*) set -- "$(clang_linker "${0##*/}")" "$@" ;;
esac
[ -d "${BENCHLAB_LINKS-}" ] || exec "$@"
"$@" || exit
record "$@" >/dev/null 2>&1
exit 0
