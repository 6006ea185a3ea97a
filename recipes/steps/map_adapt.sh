#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: map_adapt.sh [options] UBM STATS_SCP DIR
Writes DIR/vectors.scp."
array_options 2G
config_option
phi=; option phi "Take the relevance factors from this output of estimate-phi."
parse_options 3 "$@"
read_configs
ubm=${arguments[0]} stats=${arguments[1]} dir=${arguments[2]}

sharded "$dir/vectors.scp" map-adapt "${configs[@]}" ${phi:+--phi "$phi"} "$ubm" "$(shard "$stats")"
