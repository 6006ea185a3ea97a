#!/usr/bin/env bash
# Paper B on NIST LRE03: the MAP-SVM and its discriminative feature transform.
# Prints Tables 1 and 2, and draws Figures 1 and 2. It has not been run on the LDC discs.
#
#   run.sh --callfriend /corpora --lre03 /corpora/LDC2006S31
recipe=$(cd "$(dirname "$0")" && pwd)
steps=$recipe/steps && [[ -d $steps ]] || steps=$recipe/../steps
# shellcheck source=recipes/steps/recipe.sh
. "$steps/recipe.sh"

# Options
callfriend=() # a folder that holds LDC96S46 to LDC96S60, or one of them; may be repeated
lre03= # LDC2006S31
allow_missing=false # true: run on the corpora and languages that are there
svm_mem=6G # memory for train-svm, and for each job of the transform
stage=1 # the first stage to run; finished work is skipped anyway
stop_stage=99 # the last one
unchecked=false # true: do not check that the stages before --stage are up to date
nj= # parallel jobs; by default, as many as there are cores
cmd= # the launcher; by default that of cmd.sh
conf= # a folder of settings in place of the recipe's own
work_dir= # where data/ and exp/ go; by default, beside this script
parse_options 0 "$@"
[[ -n $lre03 || $unchecked == true ]] || usage_error "give --lre03, and --callfriend"
corpora=(--lre03 "$(absolute "$lre03")")
for folder in ${callfriend[@]+"${callfriend[@]}"}; do corpora+=(--callfriend "$(absolute "$folder")"); done
start_recipe lre03
ubm=$exp/ubm/final.ubm

# The paper's Train is lid96d1, its Dev lid96e1, and its Eval lid03e1.
if stage 1 "data directories"; then
  here "$exp" prepare prepare-lre03 --config "$conf/prepare.conf" --allow-missing="$allow_missing" \
    "${corpora[@]}" "$data"
  here "$exp" combine combine-data "$data/train" "$data/dev" --output "$data/train_dev"
fi

if stage 2 "features"; then
  features_of ubm train dev eval
fi

if stage 3 "the universal background model"; then
  "$steps/train_ubm.sh" --config "$conf/ubm.conf" "$exp/feats/ubm/feats.scp" "$exp/ubm"
fi

if stage 4 "supervectors"; then
  for set in train dev eval; do
    "$steps/acc_stats.sh" "$ubm" "$exp/feats/$set/feats.scp" "$exp/stats/$set"
    "$steps/map_adapt.sh" --config "$conf/map.conf" "$ubm" "$exp/stats/$set/stats.scp" "$exp/vectors/$set"
  done
  here "$exp/vectors" join join-shards "$exp"/vectors/{train,dev,train_dev}/vectors.scp
fi

# calibrate DIR KEY SCORES: a maximum-entropy classifier from SCORES, applied to DIR/eval.tsv.
calibrate() {
  job "$1" calibrate calibrate train --config "$conf/calibrate.conf" --key "$2" "$3" "$1/final.cal"
  here "$1" apply calibrate apply "$1/final.cal" "$1/eval.tsv" "$1/llrs.tsv"
}

if stage 5 "SVMs on Train, on Dev, and on both"; then
  for set in train dev train_dev; do
    "$steps/train_svm.sh" --config "$conf/svm.conf" --mem "$svm_mem" \
      "$exp/vectors/$set/vectors.scp" "$data/$set/utt2lang" "$exp/svm_$set"
  done
  for pair in train:dev train:eval dev:train train_dev:eval; do
    dir=$exp/svm_${pair%:*} set=${pair#*:}
    "$steps/score.sh" "$dir/final.svm" "$exp/vectors/$set/vectors.scp" "$dir/$set.tsv"
  done
  calibrate "$exp/svm_train" "$data/dev/utt2lang" "$exp/svm_train/dev.tsv"
  # The SVMs of Table 1 have seen Dev, so their calibration learns from the two folds' scores.
  here "$exp/svm_train_dev" folds join-shards "$exp/svm_train/dev.tsv" "$exp/svm_dev/train.tsv" \
    "$exp/svm_train_dev/folds.tsv"
  calibrate "$exp/svm_train_dev" "$data/train_dev/utt2lang" "$exp/svm_train_dev/folds.tsv"
fi

if stage 6 "the feature transform"; then
  "$steps/train_feat_transform.sh" --config "$conf/transform.conf" --mem "$svm_mem" "$ubm" \
    "$exp/feats/train/feats.scp" "$data/train/utt2lang" \
    "$exp/feats/dev/feats.scp" "$data/dev/utt2lang" "$exp/transform"
  for set in dev eval; do
    "$steps/score_transformed.sh" "$ubm" "$exp/transform" "$exp/feats/$set/feats.scp" \
      "$exp/transformed/$set.tsv"
  done
  calibrate "$exp/transformed" "$data/dev/utt2lang" "$exp/transformed/dev.tsv"
fi

table() {
  lrtools results-table --key "$data/eval/utt2lang" --groups "$data/eval/utt2group" \
    --published "$conf/$1" "${@:2}"
}

if stage 7 "results"; then
  table1=$(table table1.tsv Baseline="$exp/svm_train_dev/llrs.tsv")
  table2=$(table table2.tsv Baseline="$exp/svm_train/llrs.tsv" Feat-trans="$exp/transformed/llrs.tsv")
  report "$(<"$data/source.txt") Closed set; the open-set figures include Russian." \
    "Table 1: SVMs trained on Train and Dev" "$table1" "Table 2: SVMs trained on Train" "$table2" \
    "Figure 1: $exp/transform/margin.png" "Figure 2: $exp/transform/dev_eer.png"
fi
