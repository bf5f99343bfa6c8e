# shellcheck shell=sh
# Prints text that holds the installed XRT's version.
#
# Debian's XRT has no version.json, and its xbutil does not run.

exec 2>/dev/null
root=${XILINX_XRT:-/opt/xilinx/xrt}
cat "$root/version.json" ||
    ls "$root"/lib*/libxrt_core.so.* ||
    ls /usr/lib/*/libxrt_core.so.* ||
    xbutil --version
