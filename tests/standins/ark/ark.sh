known="aot-file boot-panda-files compiler-enable-jit gc-type print-gc-statistics startup-time"
[ "$version" = 2022 ] || known="$known compiler-ignore-failures interpreter-type load-runtimes"

usage() {
    printf '\nUsage: panda [OPTIONS] [file] [entrypoint] -- [arguments]\n\noptional arguments:\n' >&2
    for name in $known; do echo "--$name: An option." >&2; done
    exit 1
}

log() {
    echo "[TID 000bf2] $1" >&2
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

gc=g1-gc boot= file= entry= code= banner= interpreter=cpp
while [ $# != 0 ]; do
    word=$1
    shift
    case $word in
    --help) usage ;;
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
    --startup-time) banner=$value ;;
    --interpreter-type) interpreter=$value ;;
    esac
done
[ -n "$entry" ] || usage
case $gc in
epsilon | stw | gen-gc | g1-gc) ;;
*) die 1 "Error: argument --gc-type: invalid value: '$gc'. Possible values: [\"epsilon\", \"stw\", \"gen-gc\", \"g1-gc\"]" ;;
esac
while [ -n "$boot" ]; do
    load "${boot%%:*}"
    boot=${boot#*:}
done
load "$file"
if ! grep -q "^.function i32 main" "$file"; then
    log "E/runtime: Cannot find method '$entry'"
    die 255 "Cannot execute panda file '$file' with entry '$entry'"
fi
if [ -n "$code" ] && [ "$(cat "$code")" != "$file $gc" ]; then
    [ "$version" = 2026 ] || { log "F/aot: Failed to load AoT file: Wrong AotHeader gc-type" && kill -ABRT $$; }
    log "E/aot: Failed to load AoT file: Wrong AotHeader gc-type"
fi

[ "$(direction throws "$file")" != "$interpreter" ] || die 1 "Unhandled exception: std.core.ClassCastException"
sleep "$(direction sleeps "$file" | grep . || echo 0)"
[ "$banner" != true ] || printf '\nStartup start time: 1798195727462979523\n'
! grep -q "call.short test_1" "$file" || direction prints "$file" | grep . || echo "$seconds"
exit "$(direction returns "$file" | grep . || echo 0)"
