#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: extract_embeddings.sh [options] DATA_DIR DIR
Writes DIR/vectors.scp."
array_options 2G
config_option
parse_options 2 "$@"
read_configs
data=${arguments[0]} dir=${arguments[1]}

sharded_audio "$data" "$dir/vectors.scp" extract-embeddings "${configs[@]}"
