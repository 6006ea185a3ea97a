#!/usr/bin/env bash
recipe=$(cd "$(dirname "$0")" && pwd)
steps=$recipe/steps && [[ -d $steps ]] || steps=$recipe/../steps
# shellcheck source=recipes/steps/recipe.sh
. "$steps/recipe.sh"
# shellcheck source=recipes/steps/systems.sh
. "$steps/systems.sh"

about="Alberti and Bacchiani (2011) on NIST LRE03: the MAP-SVM and its discriminative feature transform.
It prints their Tables 1 and 2, and draws their Figures 1 and 2. It has not been run on the LDC discs.

  run.sh --callfriend /corpora --lre03 /corpora/LDC2006S31"
repeated_option callfriend "A folder that holds LDC96S46 to LDC96S60, or one of them."
lre03=; option lre03 "The folder of LDC2006S31."
allow_missing=false; option allow_missing "Continue even if some corpora or languages are missing."
svm_mem=4G; option svm_mem "Memory for train-svm, and for each job of the transform."
recipe_options
parse_options 0 "$@"
[[ -n $lre03 || $unchecked == true ]] || usage_error "give --lre03, and --callfriend"
corpora=(--lre03 "$(absolute "$lre03")")
values_of callfriend
for folder in ${values[@]+"${values[@]}"}; do corpora+=(--callfriend "$(absolute "$folder")"); done
start_recipe lre03
ubm=$exp/ubm/final.ubm

# The paper's Train is lid96d1, its Dev lid96e1, and its Eval lid03e1.
if stage 1 "data directories"; then
  here "$exp" prepare prepare-lre03 --config "$conf/prepare.conf" --allow-missing="$allow_missing" \
    "${corpora[@]}" "$data"
  here "$exp" combine combine-data "$data/train" "$data/dev" --output "$data/train_dev"
fi

if stage 2 "features"; then
  features map_svm ubm train dev eval
fi

if stage 3 "the universal background model"; then
  background_model map_svm ubm "$exp/ubm"
fi

if stage 4 "supervectors"; then
  statistics "$ubm" false "$exp/stats"
  settings map_svm map
  for set in train dev eval; do
    "$steps/map_adapt.sh" "${configs[@]}" "$ubm" "$exp/stats/$set/stats.scp" "$exp/vectors/$set"
  done
  here "$exp/vectors" join join-shards "$exp"/vectors/{train,dev,train_dev}/vectors.scp
fi

# calibrate DIR KEY SCORES CLASSIFIER: a maximum-entropy classifier from SCORES. It is applied to
# DIR/eval.tsv, and packed with CLASSIFIER into DIR/final.model.
calibrate() {
  job "$1" calibrate calibrate train --config "$conf/calibrate.conf" --key "$2" "$3" "$1/final.cal"
  here "$1" apply calibrate apply "$1/final.cal" "$1/eval.tsv" "$1/llrs.tsv"
  pack "$1" "$ubm" "$4"
}

if stage 5 "SVMs on Train, on Dev, and on both"; then
  for set in train dev train_dev; do
    svms map_svm "$exp/vectors/$set/vectors.scp" "$set" "$exp/svm_$set"
  done
  for pair in train:dev train:eval dev:train train_dev:eval; do
    dir=$exp/svm_${pair%:*} set=${pair#*:}
    "$steps/score.sh" "$dir/final.svm" "$exp/vectors/$set/vectors.scp" "$dir/$set.tsv"
  done
  dir=$exp/svm_train
  calibrate "$dir" "$data/dev/utt2lang" "$dir/dev.tsv" "$dir/final.svm"
  # The SVMs of Table 1 have seen Dev, so their calibration learns from the two folds' scores.
  dir=$exp/svm_train_dev
  here "$dir" folds join-shards "$exp/svm_train/dev.tsv" "$exp/svm_dev/train.tsv" "$dir/folds.tsv"
  calibrate "$dir" "$data/train_dev/utt2lang" "$dir/folds.tsv" "$dir/final.svm"
fi

if stage 6 "the feature transform"; then
  settings map_svm transform
  "$steps/train_feat_transform.sh" "${configs[@]}" --mem "$svm_mem" "$ubm" \
    "$exp/feats/train/feats.scp" "$data/train/utt2lang" \
    "$exp/feats/dev/feats.scp" "$data/dev/utt2lang" "$exp/transform"
  for set in dev eval; do
    "$steps/score_transformed.sh" "$ubm" "$exp/transform" "$exp/feats/$set/feats.scp" \
      "$exp/transformed/$set.tsv"
  done
  calibrate "$exp/transformed" "$data/dev/utt2lang" "$exp/transformed/dev.tsv" "$exp/transform"
fi

table() {
  lrtools results-table --key "$data/eval/utt2lang" --groups "$data/eval/utt2group" \
    --utt2spk "$data/eval/utt2spk" --published "$conf/$1" "${@:2}"
}

if stage 7 "results"; then
  table1=$(table table1.tsv Baseline="$exp/svm_train_dev/llrs.tsv")
  table2=$(table table2.tsv --baseline Baseline --det "$exp/det.pdf" \
    Baseline="$exp/svm_train/llrs.tsv" Feat-trans="$exp/transformed/llrs.tsv")
  kept=$(awk '$NF == 1 { print $1 }' "$exp/transform/history.tsv")
  report "$(<"$data/source.txt") Closed set; the open-set figures include Russian." \
    "Table 1: SVMs trained on Train and Dev" "$table1" "Table 2: SVMs trained on Train" "$table2" \
    "Feat-trans is iteration $kept of the transform, which had the least EER on Dev." \
    "Figure 1: $exp/transform/margin.png" "Figure 2: $exp/transform/dev_eer.png" \
    "DET curves of Table 2: $exp/det.pdf" "Models for lrtools identify: $exp/*/final.model"
fi
