#!/usr/bin/env bash
# Usage: train_svm.sh [options] VECTORS_SCP UTT2LANG DIR
# Writes DIR/final.svm.
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

# Options
cmd=${cmd:-lrtools run} # the launcher
mem=4G # for n vectors of d values, 4nd + 8n^2 bytes and a little more
config=/dev/null # a file of --option=value lines
parse_options 3 "$@"
vectors=${arguments[0]} utt2lang=${arguments[1]} dir=${arguments[2]}

job "$dir" train train-svm --config "$config" "$vectors" "$utt2lang" "$dir/final.svm"
