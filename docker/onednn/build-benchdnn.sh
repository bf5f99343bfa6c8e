#!/bin/sh
# Usage: build-benchdnn.sh SOURCE OUTPUT
#
# Builds benchdnn from oneDNN's source tree against the installed library of the same version. The kernels are in
# that library, so -O0 slows only the driver around them, and the build takes minutes instead of an hour.
set -eu

source=$(cd "$1" && pwd)
output=$2
benchdnn=$source/tests/benchdnn

case $(uname -m) in
    x86_64) processor=X64 ;;
    aarch64) processor=AARCH64 ;;
    ppc64*) processor=PPC64 ;;
    s390x) processor=S390X ;;
    riscv64) processor=RV64 ;;
    *) processor=ARCH_GENERIC ;;
esac
flags="-std=c++17 -O0 -DNDEBUG -w -fopenmp -DDNNL_$processor=1 -DDNNL_DLL"
flags="$flags -I$source -I$source/src -I$source/tests -I$benchdnn"

objects=$(mktemp -d)
trap 'rm -rf "$objects"' EXIT
cd "$objects"

# Most of the time goes into parsing these, so they are compiled once.
printf '#include <%s>\n' random sstream dnnl_common.hpp dnnl_memory.hpp utils/parallel.hpp utils/parser.hpp >all.hpp
g++ $flags -x c++-header all.hpp

# Each driver becomes one unit. The other files repeat names of static functions, so each stays a unit of its own.
for folder in "$benchdnn"/*/; do
    name=$(basename "$folder")
    case $name in
        doc | graph | inputs) ;;
        self | utils) for file in "$folder"*.cpp; do echo "#include <$file>" >"${name}_${file##*/}"; done ;;
        *) printf '#include <%s>\n' "$folder"*.cpp >"driver_$name.cpp" ;;
    esac
done
for file in "$benchdnn"/*.cpp "$source/tests/test_thread.cpp"; do echo "#include <$file>" >"${file##*/}"; done

ls -S ./*.cpp | xargs -n 1 -P "$(nproc)" g++ $flags -include all.hpp -c
g++ -fopenmp -s ./*.o -ldnnl -o "$output"
