# shellcheck shell=bash
# How jobs are run. Change this one line for your cluster:
#   Slurm:        "lrtools run --backend slurm --partition=NAME"
#   Grid Engine:  "/path/to/kaldi/egs/wsj/s5/utils/queue.pl"
export train_cmd="lrtools run"
