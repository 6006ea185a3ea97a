#!/usr/bin/env bash
# Usage: extract_embeddings.sh [options] DATA_DIR DIR
# Writes DIR/vectors.scp.
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

# Options
nj=${nj:-1} # parallel jobs
cmd=${cmd:-lrtools run} # the launcher
mem=2G # for each job
config=/dev/null # a file of --option=value lines
parse_options 2 "$@"
data=${arguments[0]} dir=${arguments[1]}

sharded_audio "$data" "$dir/vectors.scp" extract-embeddings --config "$config"
