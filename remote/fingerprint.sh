# shellcheck shell=sh
# Prints the real path of each file or folder that the arguments name, and a checksum of each file
# in it. Names that lead to nothing are left out.

sum='cksum'
if sha256sum </dev/null >/dev/null 2>&1; then
    sum='sha256sum'
fi
for place; do
    [ -e "$place" ] || continue
    realpath "$place" 2>/dev/null
    find -L "$place" -type f -exec "$sum" {} + | LC_ALL=C sort
done
