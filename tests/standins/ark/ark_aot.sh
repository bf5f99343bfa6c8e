# Directions: aot fails.
gc=g1-gc regex=".*" csv=
while [ $# != 0 ]; do
    case $1 in
    --paoc-panda-files) input=${2##*,} && shift ;;
    --paoc-output) output=$2 && shift ;;
    --gc-type=*) gc=${1#*=} ;;
    --compiler-regex=*) regex=${1#*=} ;;
    --paoc-dump-stats-csv=*) csv=${1#*=} ;;
    --paoc-mode=aot | --boot-panda-files=* | --load-runtimes=* | --compiler-*) ;;
    *)
        name=${1%%=*}
        die 255 "Error: pandargs: Invalid option \"${name#--}\"" ""
        ;;
    esac
    shift
done
is_bytecode "$input" || kill -ABRT $$
[ "$(direction aot "$input")" != fails ] ||
    die 1 "[TID 000bf2] E/compiler: Failed to compile _GLOBAL::test_1"
compiled=$(methods "$input" | grep -xE "$regex")
[ -n "$compiled" ] || [ "$regex" = ".*" ] || exit 1
[ -z "$csv" ] || echo "$compiled" | sed 's/$/,paoc-summary,73784,0/' >"$csv"
# Compiled code is tied to the collector and to the bytecode's path.
printf '%s\n' "$gc $input" "$compiled" >"$output"
