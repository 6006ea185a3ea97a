#!/usr/bin/env bash
# Usage: compute_sdc.sh [options] DATA_DIR DIR
# Writes DIR/feats.scp.
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

# Options
nj=${nj:-1} # parallel jobs
cmd=${cmd:-lrtools run} # the launcher
mem=2G # for each job
config=/dev/null # a file of --option=value lines
parse_options 2 "$@"
data=${arguments[0]} dir=${arguments[1]}

sharded_audio "$data" "$dir/feats.scp" compute-sdc --config "$config"
