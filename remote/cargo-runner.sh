#!/bin/sh
# Usage: cargo-runner.sh HARNESS PROGRAM ARGUMENT...
# As cargo's runner, says which target each program is, and then runs it. A count or a profile
# puts its words in $BENCHLAB_WRAPPER, so that they leave out cargo itself.

harness=$1
shift
target=${1##*/}
target=${target%-*}

# For criterion only its own programs run, since others refuse its flags. Each gets its own
# folder, because criterion overwrites an earlier program's result of the same name.
if [ "$harness" = criterion ]; then
    grep -q -e CRITERION_HOME -e nresamples "$1" || exit 0
    [ -z "${CRITERION_HOME-}" ] || CRITERION_HOME=$CRITERION_HOME/$CARGO_PKG_NAME/$target
fi

printf '\nRunning the target %s of the package %s\n' "$target" "$CARGO_PKG_NAME"
eval "exec ${BENCHLAB_WRAPPER-} \"\$@\""
