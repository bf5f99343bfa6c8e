# shellcheck shell=sh
# Slurm's clients, on the host that submits: slurm.sh FUNCTION [ARGUMENT...]

# allocate FLAG...: holds an allocation. It is given up, granted or not, when the input ends, as it
# does when benchlab is killed. The pause lets the node remove the run's folder first. The last kill
# is needed because salloc can spin for ever on a SIGTERM that arrives while it exits.
allocate() {
    command -v salloc >/dev/null || { echo 'salloc: not found' >&2 && exit; }
    exec 3<&0
    {
        cat <&3
        sleep 3
        trap '' TERM
        kill 0
        for _ in 1 2 3 4 5 6 7 8 9; do kill -0 $$ && sleep 1; done
        kill -9 0
    } >/dev/null 2>&1 &
    # shellcheck disable=SC2016
    exec salloc "$@" sh -c '
        echo "granted $SLURM_JOB_ID $SLURM_JOB_NODELIST $SLURM_JOB_PARTITION."; cat; sleep 2'
}

step() { # JOB SCRIPT
    exec srun --jobid="$1" --overlap --nodes=1 --ntasks=1 --cpu-bind=none --mpi=none --export=ALL \
        --unbuffered --quiet /bin/sh -c "$2"
}

why_waiting() { # JOB: prints its expected start and the reason.
    squeue --noheader --jobs="$1" --format='%S %r'
}

cancel() { # NAME: cancels the jobs of this name, also a dead run's, and waits until they are gone.
    set -- --user="$(id -u)" --name="$1"
    scancel "$@" || return
    for pause in 0.1 0.2 0.4 0.8 1.5 3; do
        [ "$(squeue --noheader "$@")" ] || break
        sleep $pause
    done
}

# Slurm's clients read most of their flags from variables too, and a job exports its resources in
# the same variables. So inside another job, or with a user's settings for their own steps, ours
# would ask for the wrong resources, label their output, or escape `cancel`. What stays says how to
# reach the cluster, or is a default for salloc, such as SALLOC_RESERVATION.
for bl_name in $(env | sed -n 's/^\(S[A-Z]*_[A-Za-z0-9_]*\)=.*/\1/p'); do
    case $bl_name in
    SLURM_CONF | SLURM_CONF_SERVER | SLURM_CLUSTERS | SLURM_JWT) ;;
    SLURM_* | SLURMD_* | SRUN_* | SBATCH_* | SCANCEL_* | SQUEUE_*) unset "$bl_name" ;;
    SALLOC_EXCLUSIVE | SALLOC_IMMEDIATE | SALLOC_KILL_CMD | SALLOC_NO_KILL) unset "$bl_name" ;;
    esac
done

"$@"
