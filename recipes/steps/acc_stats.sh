#!/usr/bin/env bash
# Usage: acc_stats.sh [options] UBM FEATS_SCP DIR
# Writes DIR/stats.scp.
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

# Options
nj=${nj:-1} # parallel jobs
cmd=${cmd:-lrtools run} # the launcher
mem=2G # for each job
second_order=false # true for GUMI supervectors
parse_options 3 "$@"
ubm=${arguments[0]} feats=${arguments[1]} dir=${arguments[2]}

sharded "$dir/stats.scp" acc-stats --second-order="$second_order" "$ubm" "$(shard "$feats")"
