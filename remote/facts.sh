# shellcheck shell=sh
# Prints facts about this machine as name=value lines. An empty value means unknown.

first() { # The first line of a file.
    line=
    [ -r "$1" ] && { read -r line <"$1"; } 2>/dev/null
    printf '%s\n' "$line"
}

field() { # The value after a name in a file such as /proc/cpuinfo.
    sed -n "/^$2[[:space:]]*[:=]/{s/^[^:=]*[:=][[:space:]]*//;s/\"//g;p;q;}" "$1" 2>/dev/null
}

each() { # The first lines of several files, on one line.
    for file; do
        printf '%s ' "$(first "$file")"
    done
}

echo "machine=$(uname -n)"
echo "kernel=$(uname -sr)"
echo "architecture=$(uname -m)"
if [ -r /proc/cpuinfo ]; then
    echo "cpu=$(field /proc/cpuinfo 'CPU part')"
    echo "cpu=$(field /proc/cpuinfo Hardware)"
    echo "cpu=$(field /proc/cpuinfo 'model name')"
    echo "cpu_count=$(grep -c '^processor' /proc/cpuinfo)"
    echo "memory=$(field /proc/meminfo MemTotal)"
    echo "system=$(field /etc/os-release PRETTY_NAME)"
    echo "load=$(first /proc/loadavg)"
    echo "governor=$(each /sys/devices/system/cpu/cpufreq/policy*/scaling_governor)"
    echo "temperature=$(each /sys/class/thermal/thermal_zone*/temp)"
    echo "model=$(first /sys/devices/virtual/dmi/id/product_name)"
else
    echo "cpu=$(sysctl -n machdep.cpu.brand_string 2>/dev/null)"
    echo "cpu_count=$(sysctl -n hw.ncpu 2>/dev/null)"
    echo "model=$(sysctl -n hw.model 2>/dev/null)"
fi
if command -v getprop >/dev/null; then
    echo "model=$(getprop ro.product.model)"
    echo "system=$(getprop ro.build.fingerprint)"
    echo "machine=$(getprop ro.serialno)"
elif command -v param >/dev/null; then
    echo "model=$(param get const.product.model)"
    echo "system=$(param get const.ohos.fullname)"
fi
