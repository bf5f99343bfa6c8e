# shellcheck shell=sh disable=SC2154
# Prints the CPU times of /proc/stat twice, a moment apart. To save that wait, it prints nothing as
# soon as it sees too few other processes to keep a quarter of the CPUs busy. $cpus is the number of
# CPUs that the run is pinned to, or 0.

[ -r /proc/loadavg ] && [ -r /proc/stat ] || exit 0

stop_if_idle() {
    read -r _ _ _ runnable _ </proc/loadavg
    [ "${runnable%/*}" -gt "$needed" ] || exit 0 # This shell is one of them.
}

needed=1 # The least that can be needed, so an idle machine is spared the count of its CPUs.
stop_if_idle
[ "$cpus" -gt 0 ] || cpus=$(grep -c '^cpu[0-9]' /proc/stat)
needed=$((cpus > 4 ? cpus / 4 : 1))
stop_if_idle
grep '^cpu[0-9]' /proc/stat
for _ in 1 2 3 4 5 6; do
    sleep 0.05
    stop_if_idle
done
echo later
grep '^cpu[0-9]' /proc/stat
