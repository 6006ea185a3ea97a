#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: train_ubm.sh [options] FEATS_SCP DIR
Writes DIR/final.ubm."
array_options 2G
config_option
parse_options 2 "$@"
read_configs
feats=${arguments[0]} dir=${arguments[1]}

num_iters=$(lrtools setting train-ubm num-iters "${values[@]}")
if ((nj == 1 || num_iters == 0)); then
  job "$dir" train train-ubm "${configs[@]}" "$feats" "$dir/final.ubm"
  exit
fi
accumulate() { job_array "$dir" "$1" acc-ubm "$2" "$(shard "$feats")" "$3"; }
update() { here "$dir" "$1" update-ubm "${configs[@]}" "$2" "${shards[@]}" "$3"; }
job "$dir" start train-ubm "${configs[@]}" --num-iters 0 "$feats" "$dir/0.ubm"
em_iterations "$dir" ubm "$num_iters"
