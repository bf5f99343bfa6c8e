# shellcheck shell=sh
# Part of setup.sh and of runner.sh. Every process of a run carries BENCHLAB_RUN=TOKEN:ROLE in its environment.

sweep() { # Kills the processes whose mark starts with $1, and the groups that they lead, except the ids in $2.
    for _ in 1 2 3 4 5 6 7 8; do
        found=
        # shellcheck disable=SC2013 # These names hold no spaces.
        for file in $(grep -ls "BENCHLAB_RUN=$1" /proc/[0-9]*/environ); do
            pid=${file#/proc/}
            pid=${pid%/*}
            case " $2 " in *" $pid "*) continue ;; esac
            kill -9 "-$pid"
            kill -9 "$pid" && found=1
        done 2>/dev/null
        [ "$found" ] || break
    done
}
