#!/usr/bin/env bash
# Usage: train_feat_transform.sh [options] UBM FEATS_SCP UTT2LANG DEV_FEATS_SCP DEV_KEY DIR
# Writes a transformed system into DIR, with one job a language and iteration.
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

# Options
cmd=${cmd:-lrtools run} # the launcher
mem=4G # for each job, as for train_svm.sh
config=/dev/null # a file of --option=value lines
parse_options 6 "$@"

lrtools train-feat-transform --config "$config" --cmd "$cmd" --mem "$mem" \
  --dev-feats "${arguments[3]}" --dev-key "${arguments[4]}" "${arguments[@]:0:3}" "${arguments[5]}"
