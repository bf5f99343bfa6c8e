gc=g1-gc
while [ $# != 0 ]; do
    case $1 in
    --paoc-panda-files) input=$2 && shift ;;
    --paoc-output) output=$2 && shift ;;
    --gc-type=*) gc=${1#*=} ;;
    --paoc-mode=aot | --boot-panda-files=* | --load-runtimes=* | --compiler-*) ;;
    *) die 255 "Error: pandargs: Invalid option \"${1#--}\"" ;;
    esac
    shift
done
is_bytecode "$input" || kill -ABRT $$
[ "$(direction aot "$input")" != fails ] || die 1 "[TID 000bf2] E/compiler: Failed to compile _GLOBAL::test_1"
# Compiled code is tied to the bytecode's path and to the collector.
echo "$input $gc" >"$output"
