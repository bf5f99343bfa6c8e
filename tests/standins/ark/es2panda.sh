# The only type error that it sees is a string that is assigned to an int.
config=${0%/*}/arktsconfig.json
for word; do
    case $word in
    --output=*) output=${word#*=} ;;
    --arktsconfig=*) config=${word#*=} ;;
    --*) ;;
    *) input=$word ;;
    esac
done
[ -f "$config" ] || die 1 "Failed to open file: $config"

reject() {
    found=$(grep -n -e "$2" "$input" | head -n 1)
    [ -n "$found" ] || return 0
    before=${found#*:}
    before=${before%%\"*}
    echo "$1 [${input##*/}:${found%%:*}:$((${#before} + 1))]"
    exit 1
}
mismatch="TypeError: Type 'string' cannot be assigned to type 'int'"
reject "$mismatch" ': int = "'
for field in $(sed -n 's/^ *\([a-z]*\): int[ ;].*/\1/p' "$input"); do
    reject "$mismatch" "state.$field = \""
done
for module in $(sed -n 's/^import .* from "\(\.[^"]*\)".*/\1/p' "$input"); do
    [ -f "${input%/*}/$module.ets" ] || reject "SyntaxError: Not supported path: $module" "$module"
done
{ printf 'PANDA\0\0\0\n' && cat "$input"; } >"$output"
