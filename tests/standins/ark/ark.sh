# Directions: prints SECONDS, returns N, sleeps SECONDS, throws INTERPRETER|epilog, jit hangs,
# jit late (on a first attempt), jit never, deoptimizes METHOD, log none.
# A program with the word Allocation in it makes garbage.
known="aot-file boot-panda-files compiler-enable-jit gc-type gc-trigger-type print-gc-statistics"
known="$known startup-time log-level log-components log-info log-stream log-file panda-files"
[ "$version" = 2022 ] || known="$known compiler-ignore-failures interpreter-type load-runtimes \
aot-files compiler-regex compiler-dump-jit-stats-csv compiler-hotness-threshold no-async-jit \
compiler-queue-type"

usage() {
    printf '\nUsage: panda [OPTIONS] [file] [entrypoint] -- [arguments]\n\noptional arguments:\n' >&2
    for name in $known; do echo "--$name: An option." >&2; done
    exit 1
}

# Logs a line such as `I/gc: text`, if its level and component are on.
log() {
    component=${1%%:*}
    case $level$component in errorI/*) return ;; esac
    case $components:$component in all:* | *:F/* | *"${component#?/}"*:?/*) ;; *) return ;; esac
    if [ -n "$log_file" ]; then
        echo "[TID 000bf2] $1" >>"$log_file"
    else
        echo "[TID 000bf2] $1" >&2
    fi
}

abort() {
    log "$1"
    echo "FATAL ERROR" >&2
    kill -ABRT $$
}

throw() {
    log "E/runtime: Unhandled exception: $1"
    exit 1
}

load() {
    is_bytecode "$1" && return
    if [ -f "$1" ]; then log "E/pandafile: Invalid panda file '$1'"; else log "E/pandafile: Can't fopen location: $1"; fi
    log "E/pandafile: Load panda file failed: $1"
    log "E/runtime: Load boot panda file failed: $1"
    log "E/runtime: Failed to load boot panda files"
    log "E/runtime: Failed to initialize runtime"
    die 255 "Error: cannot create runtime"
}

gc=g1-gc boot= file= entry= code= banner= interpreter=cpp jit=true synchronous= library_code=
level=error components=all log_file= regex=".*" jit_csv= trigger=heap-trigger-test threshold=3000
while [ $# != 0 ]; do
    word=$1
    shift
    case $word in
    --help) usage ;;
    --) break ;;
    --*=*) name=${word%%=*} value=${word#*=} ;;
    --*) name=$word value=$1 && shift ;;
    *)
        if [ -z "$file" ]; then file=$word; else entry=$word; fi
        continue
        ;;
    esac
    case " $known " in *" ${name#--} "*) ;; *) echo "pandargs: Invalid option \"${name#--}\"" >&2 && usage ;; esac
    case $name in
    --boot-panda-files) boot=$boot$value: ;;
    --gc-type) gc=$value ;;
    --aot-file) code=$value ;;
    --aot-files) library_code=$value ;;
    --startup-time) banner=$value ;;
    --interpreter-type) interpreter=$value ;;
    --compiler-enable-jit) jit=$value ;;
    --no-async-jit) synchronous=$value gc=stw ;;
    --compiler-regex) regex=$value ;;
    --compiler-hotness-threshold) threshold=$value ;;
    --compiler-dump-jit-stats-csv) jit_csv=$value ;;
    --gc-trigger-type) trigger=$value ;;
    --log-level) level=$value ;;
    --log-components) components=$value ;;
    --log-info) level=info components=$value ;;
    --log-file) log_file=$value ;;
    esac
done
[ -n "$entry" ] || usage
case $gc in
epsilon | stw | gen-gc | g1-gc) ;;
*) die 1 "Error: argument --gc-type: invalid value: '$gc'. Possible values: [\"epsilon\", \"stw\", \"gen-gc\", \"g1-gc\"]" ;;
esac

# The drivers' arguments. `iterations` is empty unless they are fixed.
index= waits= attempt=0 iterations=
case $entry in
ETSGLOBAL::*)
    index=$1 iterations=$4
    [ "$2" != jit ] || waits=yes
    [ -n "$iterations" ] || attempt=$3
    ;;
*::benchlab_main)
    attempt=$2
    [ "$1" = 0 ] || waits=yes
    [ "$3" = 0 ] || iterations=$(($3 * $4))
    ;;
esac
# This comes before any program is started, because each takes long under valgrind.
if [ -n "$iterations" ] && [ -n "$work" ]; then
    "${0%/*}/loop" "$iterations" "$work"
    printf 'benchlab: start 1\nbenchlab: stop %s\n' "$iterations"
    if [ -n "$index" ]; then echo "benchlab: nanoseconds 1000"; else echo 0.001; fi
    exit 0
fi

if [ -f "$library_code" ] && [ "$(head -n 1 "$library_code")" != "$gc ${boot%:}" ]; then
    abort "F/AOT: Aborting due to mismatched class hierarchy"
fi
while [ -n "$boot" ]; do
    load "${boot%%:*}"
    boot=${boot#*:}
done
load "$file"
case $entry in
_GLOBAL::*) heading="^.function i32 ${entry#*::}(" ;;
*) heading="^function ${entry#*::}(" ;;
esac
if ! grep -q "$heading" "$file"; then
    log "E/runtime: Cannot find method '$entry'"
    die 255 "Cannot execute panda file '$file' with entry '$entry'"
fi
[ "$(direction log "$file")" != none ] || log_file=/dev/null
log "I/runtime: find sigaction success"

loop='_GLOBAL::(benchlab_rounds|test_loop)'
[ -z "$index" ] || loop=benchlab_Case$index::loop

# Logs the compilation of these methods.
compile() {
    for method; do
        log "I/compiler: Compile method: $method ($file)"
        log "I/compiler: Compiled code for '$method' has been installed to 0x7f4e405a0010, code size 538"
    done
}

compiled= late=
if [ -n "$code" ]; then
    read -r code_gc code_file <"$code"
    if [ "$code_gc" != "$gc" ]; then
        text="Failed to load AoT file: AotFile::Open failed: Wrong AotHeader gc-type: $code_gc vs $gc"
        [ "$version" = 2026 ] || abort "F/AOT: $text"
        log "E/AOT: $text"
    elif [ "$code_file" != "$file" ]; then
        abort "F/AOT: Aborting due to mismatched class hierarchy"
    else
        for method in $(sed 1d "$code"); do
            log "I/AOT: Found AOT entrypoint [0x7f4e405a0010:0x7f4e405a0547] for method: $method"
        done
        ! grep -qxE "$loop" "$code" || compiled=yes
    fi
elif [ "$jit" = true ]; then
    hot=$(methods "$file" | grep -xE "$loop|_GLOBAL::test_[12]" | grep -xE "$regex")
    sentinel=
    [ -z "$waits" ] || sentinel=$(echo _GLOBAL::benchlab_sentinel__noinline__ | grep -xE "$regex")
    # The wrapper's warm-up has 10,000 rounds. A timed loop that does not wait loses the race.
    early=$hot
    race=$(direction jit "$file")
    [ "$threshold" -le 10000 ] || [ "$threshold" -ge 32768 ] || race=late
    case $race:$attempt in
    late:0 | never:*) early= late=$hot ;;
    hangs:*) early= sentinel= ;;
    esac
    [ -z "$sentinel$synchronous" ] || ! echo "$early" | grep -qxE "$loop" || compiled=yes
    compile $early $sentinel
    [ -z "$jit_csv" ] ||
        printf '%s\n' $early $sentinel $late | sed -n 's/..*/"&",0,15,538,2360961/p' >"$jit_csv"
fi

[ "$(direction throws "$file")" != "$interpreter" ] || throw std.core.ClassCastException
sleep "$(direction sleeps "$file" 0)"
[ "$banner" != true ] || printf '\nStartup start time: 1798195727462979523\n'
[ -n "$index" ] || grep -q "call.short test_1" "$file" || exit 0

collections=0 cause="YOUNG (Young)" exponent=0
if grep -q Allocation "$file"; then
    collections=2
    [ "$trigger" != heap-trigger-test ] || collections=12 cause="TENURED (Threshold)"
    [ "$gc" != stw ] || exponent=1
fi
time=$(direction prints "$file" "$seconds")
[ "$compiled$compiles" != yesTrue ] || exponent=$((exponent - 2))

collect() {
    log "I/gc: [1] [$cause] Dec 25 20:32:28.963 G1 GC freed 0(4MB), 0(0B) LOS objects, 100% free, \
41KB/512MB,  phase: COMMON_PAUSE paused: $1 total: 193.789us"
}
marks=
case $entry in *::benchlab_main) marks=yes ;; esac
[ "$collections" = 0 ] || collect 9.000ms
[ -z "$marks" ] || echo "benchlab: start 1"
compile $late
deoptimized=$(direction deoptimizes "$file")
[ -z "$deoptimized" ] || log "I/interop: Deoptimize frame: $deoptimized, pc=4"
while [ "$collections" != 0 ]; do
    collect 150.000us
    collections=$((collections - 1))
done
if [ -n "$index" ]; then
    # A thousand million operations, so that `time` is in nanoseconds an operation.
    [ "$index" != empty ] || time=1
    echo "benchlab: stop 1000000000"
    echo "benchlab: nanoseconds ${time}e$((exponent + 9))"
    echo "benchlab: batch 1000000"
    echo "benchlab: fastest_batch ${time}e$((exponent + 6))"
    exit 0
fi
[ "$exponent" = 0 ] || time=${time}e$exponent
[ -z "$marks" ] || echo "benchlab: stop 1"

status=$(direction returns "$file" 0)
has_driver=$(grep -c "^.function i32 benchlab_pass" "$file")
[ "$has_driver" != 0 ] || echo "$time"
[ "$(direction throws "$file")" != epilog ] || throw std.core.ArithmeticError
if [ "$has_driver" != 0 ]; then
    [ "$status" = 0 ] || { echo "benchlab: epilog $status" && exit 1; }
    echo "$time"
elif grep -q "call.short benchlab_epilog" "$file"; then
    [ "$status" -ge 0 ] && [ "$status" -le 125 ] || status=125
fi
exit $((status & 255))
