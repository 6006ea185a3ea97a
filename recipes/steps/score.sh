#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: score.sh [options] SVM VECTORS_SCP SCORES_TSV
Writes SCORES_TSV."
array_options 2G
parse_options 3 "$@"
svm=${arguments[0]} vectors=${arguments[1]} scores=${arguments[2]}

sharded "$scores" score "$svm" "$(shard "$vectors")"
