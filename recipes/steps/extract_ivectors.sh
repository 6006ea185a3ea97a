#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: extract_ivectors.sh [options] UBM EXTRACTOR STATS_SCP DIR
Writes DIR/vectors.scp."
array_options 2G
parse_options 4 "$@"
ubm=${arguments[0]} extractor=${arguments[1]} stats=${arguments[2]} dir=${arguments[3]}

sharded "$dir/vectors.scp" extract-ivectors "$ubm" "$extractor" "$(shard "$stats")"
