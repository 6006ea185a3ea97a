#!/usr/bin/env bash
# Usage: score.sh [options] SVM VECTORS_SCP SCORES_TSV
# Writes SCORES_TSV.
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

# Options
nj=${nj:-1} # parallel jobs
cmd=${cmd:-lrtools run} # the launcher
mem=2G # for each job
parse_options 3 "$@"
svm=${arguments[0]} vectors=${arguments[1]} scores=${arguments[2]}

sharded "$scores" score "$svm" "$(shard "$vectors")"
