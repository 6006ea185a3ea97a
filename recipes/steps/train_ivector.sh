#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: train_ivector.sh [options] UBM STATS_SCP DIR
Writes the i-vector extractor DIR/final.ie."
array_options 4G
config_option
parse_options 3 "$@"
read_configs
ubm=${arguments[0]} stats=${arguments[1]} dir=${arguments[2]}

num_iters=$(lrtools setting train-ivector num-iters "${values[@]}")
if ((nj == 1 || num_iters == 0)); then
  job "$dir" train train-ivector "${configs[@]}" "$ubm" "$stats" "$dir/final.ie"
  exit
fi
accumulate() { job_array "$dir" "$1" acc-ivector "$ubm" "$2" "$(shard "$stats")" "$3"; }
update() { job "$dir" "$1" update-ivector "$ubm" "$2" "${shards[@]}" "$3"; }
job "$dir" start train-ivector "${configs[@]}" --num-iters 0 "$ubm" "$stats" "$dir/0.ie"
em_iterations "$dir" ie "$num_iters"
