program=${0##*/}
[ -z "$STANDIN_CALLS" ] || printf '%s\n' "$program $*" >>"$STANDIN_CALLS"

for library in $needs; do
    rest=$LD_LIBRARY_PATH:
    while [ -n "$rest" ] && [ ! -f "${rest%%:*}/$library" ]; do rest=${rest#*:}; done
    [ -n "$rest" ] || { echo "$0: error while loading shared libraries: $library" >&2 && exit 127; }
done

has() {
    case " $precisions " in *" $1 "*) ;; *) return 1 ;; esac
}

floats() {
    for bits in 16 32; do ! has $bits || echo $bits; done
}

# Bits, operator, shape.
result() {
    case $1 in 32) time=2.000 gflops=50.000 ;; 16) time=1.000 gflops=100.000 ;; 8) time=0.500 gflops=200.000 ;; esac
    case $version in
    0.3) printf '%sbit, %20s, %80s,\tTIME %10sms,\tGFLOPS %10s\n' "$1" "$2" "$3" ${time}000 ${gflops}000 ;;
    1.0) printf '[INFO] thread 7 %sbit, %20s, %80s,\tTIME %10sms,\tGFLOPS %10s\n' "$1" "$2" "$3" ${time}000 ${gflops}000 ;;
    1.2) printf '[INFO] thread 7 %2sbit, %20s, %80s,\tTIME %8sms,\tGFLOPS %8s\n' "$1" "$2" "$3" $time $gflops ;;
    1.5) printf '[INFO] thread 7: %2sbit, %20s, %80s,\tTIME %8sms,\tGFLOPS %8s\n' "$1" "$2" "$3" $time $gflops ;;
    esac
}

gpu_result() {
    [ "$version" != 1.5 ] && [ "$debug" != True ] || result 16 "$1" "$2"
    echo "maxabs = 0.001953, maxrel = 0.000977"
}

mismatch() {
    case $version in
    0.3) echo "[ERROR] tests/$program.cpp test line 21 requirement mismatch" ;;
    *) echo "[ERROR] thread 7: requirement mismatch." ;;
    esac
    exit 1
}

product() {
    bits=$1
    shift
    if [ "$version" != 1.5 ]; then
        [ $# = 3 ] || mismatch
        result "$bits" MatrixMultiply "($1 $2)+($2 $3)=($1 $3)"
        return
    fi
    [ $# = 3 ] || { echo "[INFO] thread 7: running matrix matrix multiply cover test..." && exit; }
    for suffix in "" " transform"; do
        for a in N T; do
            for b in N T; do result "$bits" MatrixMultiply "$a($1 $2)+$b($2 $3)=($1 $3)$suffix"; done
        done
    done
}

# Sets source, filter, group, window and output. The old version echoes the output that it was given.
convolution() {
    source="($1 $2 $3 $4)" filter="($5 $6 $7 $8)"
    if [ "$version" = 0.3 ]; then
        [ $# = 14 ] || mismatch
        group= window="$9 ${10}" output="(${11} ${12} ${13} ${14})"
        return
    fi
    [ $# = 15 ] || mismatch
    [ $(($6 * $9)) = "$2" ] || { echo "[ERROR] thread 7: check failed: 26 @ 0.156666 5.539182" && exit 1; }
    group="$9 " window="${10} ${11}"
    output="(1 $5 $((($3 + 2 * ${11} - $7) / ${10} + 1)) $((($4 + 2 * ${11} - $8) / ${10} + 1)))"
}

gpu_convolution() {
    [ $# = 8 ] || set -- 4 4 4 4 3 3 1 1
    area="$((($2 + 2 * $8 - $5) / $7 + 1)) $((($3 + 2 * $8 - $6) / $7 + 1))"
    case $program-$version in
    *depthwise*) gpu_result DepthwiseConvolution "(1 $1 $2 $3)+(1 $4 $5 $6)/($7 $8)=(1 $4 $area)" ;;
    *-0.3) gpu_result Convolution "(1 $1 $2 $3)+($4 $1 $5 $6)/($7 $8)=(1 $4 $area)" ;;
    *-1.0) gpu_result Convolution "(1 $1 $2 $3)+($4 $1 $5 $6)/(1 $7 $7 $8 $8 $8 $8)=(1 $4 $area)" ;;
    *) gpu_result Convolution "(1 $1 1 $2 $3)+($4 $1 1 $5 $6)/(1 1 $7 $7 0 0 $8 $8 $8 $8)=(1 $4 1 $area)" ;;
    esac
}

fully_connected() {
    case $version-$# in
    0.3-4 | 1.0-4) gpu_result InnerProdect "(1 $1 $2 $3)+($4 $1 $2 $3)=(1 $4 1 1)" ;;
    1.2-5) gpu_result InnerProdect "(1 $1 $2 $3)+($5 $4)=(1 $5 1 1)" ;;
    1.5-6) gpu_result InnerProdect "($1 $2 $3 $4)+($6 $5)=(1 $6 1 1)" ;;
    *) gpu_result InnerProdect "(1 4 4 4)+(4 64)=(1 4 1 1)" ;;
    esac
}

model() {
    echo "option is -m <boltModelPath>, value is: $2"
    [ -f "$2" ] || { echo "[ERROR] thread 7: Cannot open bolt model file $2." && exit 1; }
    if [ "$version" = 1.5 ]; then
        printf 'model prepare_time:3.000000ms\nmodel warm_up_time:8.000000ms\nrun total_time:40.000000ms(loops=10)\n'
        printf 'run %s_time:%s.000000ms/data\n' avg 4 min 3 max 5
    else
        printf 'total_time:40.000000ms(loops=10)\navg_time:4.000000ms/data\n'
    fi
}

case $program in
test_mmm)
    for each in $(floats); do product "$each" "$@"; done
    [ "$version" != 1.5 ] || ! has 8 || product 8 "$@"
    ;;
test_mmm_int8) ! has 8 || product 8 "$@" ;;
test_convolution)
    convolution "$@"
    for each in $(floats); do result "$each" Convolution "$source+$filter/($group$window)=$output"; done
    ;;
test_convolution_int8)
    has 8 || exit 0
    convolution "$@"
    result 8 Convolution "$source+$filter/($group$window)=$output"
    ;;
test_convolution_bnn)
    has 16 || exit 0
    convolution "$@"
    result 8 "BNN Convolution" "$source+$filter/($window)=$output"
    [ "$version" != 1.5 ] || result 8 "BNN Convolution" "$source+$filter/($window)=$output"
    ;;
test_depthwise_convolution)
    convolution "$@"
    for each in $(floats); do
        result "$each" DepthwisePointwise "$source+$filter/($window)=$output"
        [ "$version" = 0.3 ] && alone="(1 $6 $7 $8)" || alone=$filter
        result "$each" DepthwiseConvolution "$source+$alone/($window)=$output"
    done
    ;;
test_fully_connected_ocl) fully_connected "$@" ;;
*_ocl) gpu_convolution "$@" ;;
hdr) printf '%s_time: %s.000000 ms\n' avg 20 max 22 min 19 ;;
benchmark) model "$@" ;;
esac
exit 0
