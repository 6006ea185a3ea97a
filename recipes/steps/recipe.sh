# shellcheck shell=bash disable=SC2034,SC2154  # It shares its variables with the recipe.
# How every recipe starts. Source it with $recipe and $steps set; call start_recipe after the options.
# shellcheck source=recipes/steps/common.sh
. "$steps/common.sh"

# Goes to the recipe's folder, as Kaldi's launchers expect, and sets $conf, $data, $exp, $nj and $cmd.
start_recipe() {
  work_dir=$(absolute "$work_dir") conf=$(absolute "$conf")
  cd "$recipe"
  # shellcheck source=recipes/demo/path.sh
  . ./path.sh
  # shellcheck source=recipes/demo/cmd.sh
  . ./cmd.sh
  command -v lrtools >/dev/null || usage_error "lrtools is not on the PATH; install it, or edit path.sh"
  if [[ -z $conf ]]; then conf=conf/$1 && [[ -d $conf ]] || conf=../../conf/$1; fi
  [[ -d $conf ]] || usage_error "the settings folder $conf does not exist"
  data=${work_dir:+$work_dir/}data exp=${work_dir:+$work_dir/}exp
  # The steps take these as their defaults.
  export nj=${nj:-$(lrtools cores)} cmd=${cmd:-$train_cmd}
  mem=2G
  lock_folder "$exp"
}

# features_of SET...: from $data/SET to $exp/feats/SET.
features_of() {
  local set
  for set in "$@"; do
    "$steps/compute_sdc.sh" --config "$conf/sdc.conf" "$data/$set" "$exp/feats/$set"
  done
}

# From $ubm and $exp/feats to second-order statistics in $exp/stats, and to $exp/phi/final.phi.
statistics_and_phi() {
  local set
  for set in train dev eval; do
    "$steps/acc_stats.sh" --second-order true "$ubm" "$exp/feats/$set/feats.scp" "$exp/stats/$set"
  done
  "$steps/estimate_phi.sh" --config "$conf/phi.conf" "$ubm" "$exp/stats/train/stats.scp" "$exp/phi"
}

# supervector_system NAME [PHI]: from $ubm and $exp/stats to dev and eval scores, as $conf/NAME.conf says.
supervector_system() {
  local dir=$exp/$1 set
  for set in train dev eval; do
    "$steps/map_adapt.sh" --config "$conf/$1.conf" --phi "${2:-}" "$ubm" "$exp/stats/$set/stats.scp" "$dir/$set"
  done
  "$steps/train_svm.sh" --config "$conf/svm.conf" --mem "$svm_mem" \
    "$dir/train/vectors.scp" "$data/train/utt2lang" "$dir"
  for set in dev eval; do
    "$steps/score.sh" "$dir/final.svm" "$dir/$set/vectors.scp" "$dir/$set/scores.tsv"
  done
}

# scores_of SET SYSTEM...: sets $scores to those systems' score files for that set.
scores_of() {
  local system
  scores=()
  for system in "${@:2}"; do scores+=("$exp/$system/$1/scores.tsv"); done
}

# report PARAGRAPH...: prints the results, and keeps them in $exp/results.txt.
report() {
  printf '%s\n\n' "$@" >"$exp/results.txt.partial"
  mv "$exp/results.txt.partial" "$exp/results.txt"
  cat "$exp/results.txt"
}
