#!/bin/sh
# Usage: go-runner.sh FOLDER PROGRAM ARGUMENT...
# As the -exec of `go test`, runs a test program under the words of $BENCHLAB_WRAPPER.
# It runs a copy in FOLDER, because go deletes the program before a profile can be read.

copy=$1/$$.test
cp "$2" "$copy" || exit
shift 2
eval "exec $BENCHLAB_WRAPPER \"\$copy\" \"\$@\""
