#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: train_gaussian.sh [options] VECTORS_SCP UTT2LANG DIR
Writes the Gaussian back end DIR/final.gaussian.
Each job writes a full covariance matrix, so give --nj 1 for supervectors."
array_options 2G
config_option
parse_options 3 "$@"
read_configs
vectors=${arguments[0]} utt2lang=${arguments[1]} dir=${arguments[2]}

if ((nj == 1)); then
  job "$dir" train train-gaussian "${configs[@]}" "$vectors" "$utt2lang" "$dir/final.gaussian"
  exit
fi
job "$dir" means init-gaussian "${configs[@]}" "$vectors" "$utt2lang" "$dir/means"
job_array "$dir" acc acc-gaussian "$dir/means" "$(shard "$vectors")" "$utt2lang" "$dir/scatter.$JOB.acc"
list_shards "$dir/scatter" acc
job "$dir" update update-gaussian "$dir/means" "${shards[@]}" "$dir/final.gaussian"
