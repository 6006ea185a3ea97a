#!/usr/bin/env bash
# Usage: train_ubm.sh [options] FEATS_SCP DIR
# Writes DIR/final.ubm.
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

# Options
nj=${nj:-1} # parallel jobs
cmd=${cmd:-lrtools run} # the launcher
mem=2G # for each job
config=/dev/null # a file of --option=value lines
parse_options 2 "$@"
feats=${arguments[0]} dir=${arguments[1]}

num_iters=$(lrtools setting train-ubm num-iters "$config")
if ((nj == 1 || num_iters == 0)); then
  job "$dir" train train-ubm --config "$config" "$feats" "$dir/final.ubm"
  exit
fi
job "$dir" start train-ubm --config "$config" --num-iters 0 "$feats" "$dir/0.ubm"
for ((i = 0; i < num_iters; i++)); do
  if ((i + 1 == num_iters)); then next=final; else next=$((i + 1)); fi
  job_array "$dir" "acc.$i" acc-ubm "$dir/$i.ubm" "$(shard "$feats")" "$dir/$i.JOB.acc"
  list_shards "$dir/$i" acc
  here "$dir" "update.$i" update-ubm --config "$config" "$dir/$i.ubm" "${shards[@]}" "$dir/$next.ubm"
done
