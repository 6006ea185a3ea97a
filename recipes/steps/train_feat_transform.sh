#!/usr/bin/env bash
# shellcheck source=recipes/steps/common.sh
. "$(dirname "$0")/common.sh"

about="Usage: train_feat_transform.sh [options] UBM FEATS_SCP UTT2LANG DEV_FEATS_SCP DEV_KEY DIR
Writes a transformed system into DIR, with one job per language and iteration."
launcher_options 4G
config_option
parse_options 6 "$@"
read_configs
ubm=${arguments[0]} feats=${arguments[1]} utt2lang=${arguments[2]}
dev_feats=${arguments[3]} dev_key=${arguments[4]} dir=${arguments[5]}

lrtools train-feat-transform "${configs[@]}" --cmd "$cmd" --mem "$mem" \
  --dev-feats "$dev_feats" --dev-key "$dev_key" "$ubm" "$feats" "$utt2lang" "$dir"
