#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: score_transformed.sh [options] UBM TRANSFORM_DIR FEATS_SCP SCORES_TSV
Writes SCORES_TSV."
array_options 2G
parse_options 4 "$@"
ubm=${arguments[0]} transforms=${arguments[1]} feats=${arguments[2]} scores=${arguments[3]}

sharded "$scores" score-transformed "$ubm" "$transforms" "$(shard "$feats")"
