# shellcheck shell=sh
# Prints facts about this machine as name=value lines. An empty value means unknown.

first_lines() { # NAME FILE...: a fact that is the first line of each file.
    name=$1 value=
    shift
    for file; do
        line=
        [ -r "$file" ] && { read -r line <"$file"; } 2>/dev/null
        value="$value $line"
    done
    printf '%s=%s\n' "$name" "$value"
}

field() { # The value after a name in a file such as /proc/cpuinfo.
    sed -n "/^$2[[:space:]]*[:=]/{s/^[^:=]*[:=][[:space:]]*//;s/\"//g;p;q;}" "$1" 2>/dev/null
}

cpu_name() { # On Arm, the model name is the same for all chips: "ARMv8 Processor rev 0 (v8l)".
    name=$(field /proc/cpuinfo 'model name')
    case $name in ARMv*' Processor rev '* | AArch64' Processor rev '*) name='' ;; esac
    [ "$name" ] || name=$(field /proc/cpuinfo Hardware)
    [ "$name" ] || name=$(sed -n 's/^CPU part[^:]*: *//p' /proc/cpuinfo | sort -u)
    # shellcheck disable=SC2086 # Splitting puts the kinds of core on one line.
    echo cpu= $name
}

system_name() { # From os-release on standard input. Its last line may lack a line end.
    while read -r line || [ "$line" ]; do
        case $line in PRETTY_NAME=*)
            name=${line#*=}
            name=${name#\"}
            printf 'system=%s\n' "${name%\"}"
            ;;
        esac
    done
}

parameter() { # OpenHarmony's param prints its errors as if they were the value.
    value=$(param get "$1")
    case $value in *'fail!'*) ;; *) echo "$value" ;; esac
}

echo "machine=$(uname -n)"
kernel=$(uname -srm)
echo "kernel=${kernel% *}"
echo "architecture=${kernel##* }"
if [ -r /proc/cpuinfo ]; then
    echo "cpu_count=$(grep -c '^processor' /proc/cpuinfo)"
    cpu_name
    read -r _ memory </proc/meminfo && echo "memory=$memory" # The first line is MemTotal.
    [ -r /etc/os-release ] && system_name </etc/os-release
    first_lines load /proc/loadavg
    first_lines governor /sys/devices/system/cpu/cpufreq/policy*/scaling_governor
    first_lines model /sys/devices/virtual/dmi/id/product_name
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
