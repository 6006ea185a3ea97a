#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: estimate_phi.sh [options] UBM STATS_SCP DIR
Writes DIR/final.phi."
array_options 2G
config_option
utt2lang=; option utt2lang "Pool the statistics by these languages, in one job."
parse_options 3 "$@"
read_configs
ubm=${arguments[0]} stats=${arguments[1]} dir=${arguments[2]}

num_iters=$(lrtools setting estimate-phi num-iters "${values[@]}")
if [[ -n $utt2lang ]] || ((nj == 1 || num_iters == 0)); then
  job "$dir" estimate estimate-phi "${configs[@]}" ${utt2lang:+--utt2lang "$utt2lang"} \
    "$ubm" "$stats" "$dir/final.phi"
  exit
fi
accumulate() { job_array "$dir" "$1" acc-phi "$ubm" "$2" "$(shard "$stats")" "$3"; }
update() { here "$dir" "$1" update-phi "${configs[@]}" "$ubm" "$2" "${shards[@]}" "$3"; }
here "$dir" start estimate-phi "${configs[@]}" --num-iters 0 "$ubm" "$stats" "$dir/0.phi"
em_iterations "$dir" phi "$num_iters"
