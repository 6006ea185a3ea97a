#!/usr/bin/env bash
# Usage: estimate_phi.sh [options] UBM STATS_SCP DIR
# Writes DIR/final.phi.
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

# Options
nj=${nj:-1} # parallel jobs
cmd=${cmd:-lrtools run} # the launcher
mem=2G # for each job
config=/dev/null # a file of --option=value lines
utt2lang= # pool the statistics by these languages, which takes one pass and one job
parse_options 3 "$@"
ubm=${arguments[0]} stats=${arguments[1]} dir=${arguments[2]}

num_iters=$(lrtools setting estimate-phi num-iters "$config")
if [[ -n $utt2lang ]] || ((nj == 1 || num_iters == 0)); then
  job "$dir" estimate estimate-phi --config "$config" ${utt2lang:+--utt2lang "$utt2lang"} \
    "$ubm" "$stats" "$dir/final.phi"
  exit
fi
here "$dir" start estimate-phi --config "$config" --num-iters 0 "$ubm" "$stats" "$dir/0.phi"
for ((i = 0; i < num_iters; i++)); do
  if ((i + 1 == num_iters)); then next=final; else next=$((i + 1)); fi
  job_array "$dir" "acc.$i" acc-phi "$ubm" "$dir/$i.phi" "$(shard "$stats")" "$dir/$i.JOB.acc"
  list_shards "$dir/$i" acc
  here "$dir" "update.$i" update-phi --config "$config" "$ubm" "$dir/$i.phi" "${shards[@]}" \
    "$dir/$next.phi"
done
