# shellcheck shell=sh
# Makes a private temporary folder and prints its path: temporary.sh NAME

for parent in "$TMPDIR" /tmp /data/local/tmp; do
    [ "$parent" ] && mkdir -m 700 "$parent/$1" && echo "$parent/$1" && exit
done
false
