# shellcheck shell=bash disable=SC2034,SC2154  # It shares its variables with the recipe.
# The stages of a GMM supervector system, for recipes. A SYSTEM, such as gumi_fix, is defined by the
# preset of that name, and its files go to $exp/SYSTEM.

# settings SYSTEM NAME: sets $configs to the system's preset, followed by $conf/NAME.conf if it exists.
settings() {
  configs=(--config "$presets/${1//_/-}.toml")
  if [[ -f $conf/$2.conf ]]; then configs+=(--config "$conf/$2.conf"); fi
}

# features SYSTEM SET...: from $data/SET to $exp/feats/SET.
features() {
  local set
  settings "$1" sdc
  for set in "${@:2}"; do "$steps/compute_sdc.sh" "${configs[@]}" "$data/$set" "$exp/feats/$set"; done
}

# background_model SYSTEM SET DIR: from $exp/feats/SET to DIR/final.ubm.
background_model() {
  settings "$1" ubm
  "$steps/train_ubm.sh" "${configs[@]}" "$exp/feats/$2/feats.scp" "$3"
}

# statistics UBM SECOND_ORDER DIR: from $exp/feats to DIR/train, DIR/dev and DIR/eval.
statistics() {
  local set
  for set in train dev eval; do
    "$steps/acc_stats.sh" --second-order "$2" "$1" "$exp/feats/$set/feats.scp" "$3/$set"
  done
}

# relevance UBM STATS_DIR: writes $exp/phi/final.phi.
relevance() {
  settings gumi_dep phi
  "$steps/estimate_phi.sh" "${configs[@]}" "$1" "$2/train/stats.scp" "$exp/phi"
}

# svms SYSTEM VECTORS_SCP SET DIR: writes DIR/final.svm.
svms() {
  settings "$1" svm
  "$steps/train_svm.sh" "${configs[@]}" --mem "$svm_mem" "$2" "$data/$3/utt2lang" "$4"
}

# supervector_system SYSTEM UBM STATS_DIR [PHI]: to $exp/SYSTEM/final.svm, and dev and eval scores.
supervector_system() {
  local dir=$exp/$1 set
  settings "$1" "$1"
  for set in train dev eval; do
    "$steps/map_adapt.sh" "${configs[@]}" --phi "${4:-}" "$2" "$3/$set/stats.scp" "$dir/$set"
  done
  svms "$1" "$dir/train/vectors.scp" train "$dir"
  for set in dev eval; do
    "$steps/score.sh" "$dir/final.svm" "$dir/$set/vectors.scp" "$dir/$set/scores.tsv"
  done
}

# files_of NAME SYSTEM...: sets $files to each system's file of that name.
files_of() {
  local system
  files=()
  for system in "${@:2}"; do files+=("$exp/$system/$1"); done
}

# pack DIR PART...: joins the parts and DIR/final.cal into DIR/final.model.
pack() { here "$1" pack pack-model --quiet "${@:2}" "$1/final.cal" "$1/final.model"; }
