# Directions: assembles nothing.
usage() {
    die 1 "Usage:" "pandasm [OPTIONS] INPUT_FILE OUTPUT_FILE" "" "Supported options:" "" \
        "--version: Ark version, file format version and minimum supported file format version"
}

# The message $1, about the word $2 on the first line of $3 that has it.
reject() {
    found=$(grep -n -e "$2" "$3" | head -n 1)
    line=${found#*:}
    before=${line%%"$2"*}
    place="      Line ${found%%:*}, Column $((${#before} + 1)): "
    die 1 "ERROR: $1" "$place$line" "$(printf '%s' "$place$before" | sed 's/./ /g')^"
}

if [ "$1" = --version ] && [ "$version" != 2022 ]; then
    printf 'Ark version 0.0.0\nBuilt from gitless source tree\n\n'
    printf 'Bytecode version 0.0.0.5\nMinimum supported bytecode version 0.0.0.5\n\n'
    exit 1
fi
[ $# = 2 ] || usage
[ -f "$1" ] || die 1 "The input file does not exist."
for typo in frobnicate mulx; do
    ! grep -q "^ *$typo " "$1" || reject "Invalid operation." $typo "$1"
done
if grep -q "call.short test_2" "$1" && ! grep -q "^.function void test_2" "$1"; then
    reject "This function does not exist." test_2 "$1"
fi
[ "$(direction assembles "$1")" != nothing ] || exit 0
{ { printf 'PANDA\0\0\0\n' && cat "$1"; } >"$2"; } 2>/dev/null || die 1 "Failed to emit binary data: Unable to open$2 for writing"
