#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: train_svm.sh [options] VECTORS_SCP UTT2LANG DIR
Writes DIR/final.svm."
launcher_options 2G
config_option
parse_options 3 "$@"
read_configs
vectors=${arguments[0]} utt2lang=${arguments[1]} dir=${arguments[2]}

job "$dir" train train-svm "${configs[@]}" "$vectors" "$utt2lang" "$dir/final.svm"
