# shellcheck shell=sh
# Leases and the saved CPU governors, in a folder that every account on the machine shares.
# NAME.lease is a file of two lines: when it expires by this machine's clock, and who holds it.
# NAME.ticket is the same for a run that waits.

enter() { # FOLDER ADVICE: an empty FOLDER stands for the usual one.
    folder=$1
    [ -n "$folder" ] || for base in /data/local/tmp /tmp /var/tmp "$HOME"; do
        folder=$base/benchlab-leases
        [ -w "$base" ] && break
    done
    # Not sticky, so that any account can clear an expired lease.
    [ -d "$folder" ] || (umask 0 && mkdir -p "$folder")
    [ ! -L "$folder" ] && cd "$folder" && [ -w . ] && umask 0 && return
    echo "Cannot keep leases in $folder. $2" >&2
    exit 1
}

replace() { # FILE, from standard input. Never writes through a link that someone left.
    if [ -e "$1.$$" ] || [ -L "$1.$$" ]; then rm -f "$1.$$"; fi
    (set -C && cat >"$1.$$") && mv -f "$1.$$" "$1" && return
    rm -f "$1.$$"
    false
}

hold() { # FILE SECONDS HOLDER
    printf '%s\n%s\n' "$(($(date +%s) + $2))" "$3" | replace "$1" || exit
}

# holders SECONDS: prints the leases and tickets. Removes those that have expired, and those that
# expire so late that the clock must have been set back.
holders() {
    now=$(date +%s)
    for file in *.lease *.ticket; do
        if [ ! -f "$file" ] || ! { read -r expiry && read -r holder; } <"$file"; then
            continue
        elif [ "$expiry" -ge "$now" ] 2>/dev/null && [ "$expiry" -le "$((now + 3 * $1))" ]; then
            printf '%s %s\n' "$file" "$holder"
        else
            rm -f "$file"
        fi
    done
}

policies=/sys/devices/system/cpu/cpufreq

write_governor() { # POLICY GOVERNOR
    file=$policies/$1/scaling_governor
    [ "$(cat "$file")" = "$2" ] ||
        { (echo "$2" >"$file") || echo "$2" | sudo -n tee "$file" >/dev/null; } 2>/dev/null
    [ "$(cat "$file")" = "$2" ] && return
    echo "Cannot set the governor of $1 to $2. It takes root, or sudo without a password." >&2
    return 1
}

set_governors() { # GOVERNOR
    [ -f governors ] || for file in "$policies"/policy*/scaling_governor; do
        policy=${file%/*}
        found=$(cat "$file" 2>/dev/null) && echo "${policy##*/} $found"
    done | replace governors || exit
    while read -r policy _; do
        write_governor "$policy" "$1" || exit
    done <governors
}

restore_governors() {
    [ -f governors ] || return 0
    while read -r policy governor; do
        case $policy$governor in *[!A-Za-z0-9_-]*) continue ;; esac
        [ -r "$policies/$policy/scaling_governor" ] || continue
        write_governor "$policy" "$governor" || exit
    done <governors
    rm -f governors
}
