# shellcheck shell=sh
# Prints the reading of each thermal zone that is a sensor, on one line. Qualcomm's kernels also use
# zones for other things: lmh-dcvs always shows its limit of 75 or 95 degrees, soc is the battery's
# state of charge, and the others hold voltages and currents.

for zone in /sys/class/thermal/thermal_zone*; do
    kind='' reading=''
    read -r kind <"$zone/type"
    case $kind in
    lmh-dcvs* | limits_sensor* | soc | socd | *-lvl[0-9]* | *bcl* | *ibat* | *vbat* | *vph*) ;;
    *) read -r reading <"$zone/temp" ;;
    esac
    printf '%s ' "$reading"
done 2>/dev/null
echo
