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

cpu_name() { # On Arm, the model name is the same for all chips: "ARMv8 Processor rev 0 (v8l)".
    name=$(field /proc/cpuinfo 'model name')
    case $name in ARMv*' Processor rev '* | AArch64' Processor rev '*) name='' ;; esac
    [ "$name" ] || name=$(field /proc/cpuinfo Hardware)
    [ "$name" ] || name=$(sed -n 's/^CPU part[^:]*: *//p' /proc/cpuinfo | sort -u)
    # shellcheck disable=SC2086 # Splitting puts the kinds of core on one line.
    echo $name
}

parameter() { # OpenHarmony's param prints its errors as if they were the value.
    value=$(param get "$1")
    case $value in *'fail!'*) ;; *) echo "$value" ;; esac
}

echo "machine=$(uname -n)"
echo "kernel=$(uname -sr)"
echo "architecture=$(uname -m)"
if [ -r /proc/cpuinfo ]; then
    echo "cpu_count=$(grep -c '^processor' /proc/cpuinfo)"
    echo "cpu=$(cpu_name)"
    echo "memory=$(field /proc/meminfo MemTotal)"
    echo "system=$(field /etc/os-release PRETTY_NAME)"
    echo "load=$(first /proc/loadavg)"
    echo "governor=$(each /sys/devices/system/cpu/cpufreq/policy*/scaling_governor)"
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
    echo "model=$(parameter const.product.model)"
    echo "system=$(parameter const.ohos.fullname)"
    echo "machine=$(parameter ohos.boot.sn)"
fi
