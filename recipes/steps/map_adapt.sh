#!/usr/bin/env bash
# Usage: map_adapt.sh [options] UBM STATS_SCP DIR
# Writes DIR/vectors.scp.
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

# Options
nj=${nj:-1} # parallel jobs
cmd=${cmd:-lrtools run} # the launcher
mem=2G # for each job
config=/dev/null # a file of --option=value lines
phi= # take the relevance from this file
parse_options 3 "$@"
ubm=${arguments[0]} stats=${arguments[1]} dir=${arguments[2]}

sharded "$dir/vectors.scp" map-adapt --config "$config" ${phi:+--phi "$phi"} "$ubm" "$(shard "$stats")"
