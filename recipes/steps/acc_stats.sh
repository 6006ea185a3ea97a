#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: acc_stats.sh [options] UBM FEATS_SCP DIR
Writes DIR/stats.scp."
array_options 2G
second_order=false; option second_order "Also write second-order statistics, which GUMI supervectors need."
parse_options 3 "$@"
ubm=${arguments[0]} feats=${arguments[1]} dir=${arguments[2]}

sharded "$dir/stats.scp" acc-stats --second-order="$second_order" "$ubm" "$(shard "$feats")"
