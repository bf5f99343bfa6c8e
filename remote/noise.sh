# shellcheck shell=sh
# Prints one word for each feature of this machine that is known to make timings vary.

holds() { # Whether one of some files holds this line.
    wanted=$1
    shift
    cat "$@" 2>/dev/null | grep -qx "$wanted"
}

cpus=${1:-/sys}/devices/system/cpu
holds 1 "$cpus/smt/active" && echo smt
{ holds 0 "$cpus/intel_pstate/no_turbo" || holds 1 "$cpus/cpufreq/boost"; } && echo boost
# Compare capacities, because like cores also differ in their top frequency by a few percent.
[ "$(cat "$cpus"/cpu[0-9]*/cpu_capacity 2>/dev/null | sort -u | wc -l)" -gt 1 ] && echo mixed
holds Discharging "${1:-/sys}"/class/power_supply/*/status && echo battery
grep -qw hypervisor /proc/cpuinfo 2>/dev/null && echo virtual
command -v taskset >/dev/null || echo unpinned
true
