# shellcheck shell=sh
# A folder on an SSH host that runs are pushed to: shared_runs.sh FUNCTION FOLDER [ARGUMENT...]

receive() { # FOLDER INCOMING: moves the runs from INCOMING/runs.tar.gz into the folder, each whole.
    cd "$1/$2" || exit
    tar -xzmof runs.tar.gz && mv -f ./*.json ..
    status=$?
    cd .. && rm -r "$2"
    exit $status
}

pack() { # FOLDER NAME...: prints the path and the size of a new tar file.
    cd "$1" && shift && file=$(mktemp) && tar -cf "$file" "$@" || exit
    echo "$file"
    wc -c <"$file"
}

"$@"
