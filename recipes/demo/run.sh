#!/usr/bin/env bash
# Both papers' base systems and their fusion, from audio to an error table.
#
#   run.sh                      on the small SYNTHETIC corpus beside this script
#   run.sh --corpus MANIFEST    on your own speech
recipe=$(cd "$(dirname "$0")" && pwd)
steps=$recipe/steps && [[ -d $steps ]] || steps=$recipe/../steps
# shellcheck source=recipes/steps/recipe.sh
. "$steps/recipe.sh"

# Options
corpus= # a manifest, or any other corpus that prepare-data reads
svm_mem=4G # memory for train-svm
stage=1 # the first stage to run; finished work is skipped anyway
stop_stage=99 # the last one
unchecked=false # true: do not check that the stages before --stage are up to date
nj= # parallel jobs; by default, as many as there are cores
cmd= # the launcher; by default that of cmd.sh
conf= # a folder of settings in place of the recipe's own
work_dir= # where data/ and exp/ go; by default, beside this script
parse_options 0 "$@"
corpus=$(absolute "$corpus")
start_recipe demo
systems=(gumi_fix gumi_dep map_svm)
ubm=$exp/ubm/final.ubm

if stage 1 "data directories"; then
  here "$exp" prepare prepare-data --config "$conf/prepare.conf" "${corpus:-corpus/manifest.tsv}" "$data"
fi

if stage 2 "features"; then
  features_of train dev eval
fi

if stage 3 "the universal background model"; then
  "$steps/train_ubm.sh" --config "$conf/ubm.conf" "$exp/feats/train/feats.scp" "$exp/ubm"
fi

if stage 4 "statistics, and the data-dependent relevance factor"; then
  statistics_and_phi
fi

if stage 5 "supervectors, SVMs and scores"; then
  supervector_system gumi_fix
  supervector_system gumi_dep "$exp/phi/final.phi"
  supervector_system map_svm
fi

if stage 6 "calibration and fusion"; then
  for system in "${systems[@]}" fusion; do
    if [[ $system == fusion ]]; then parts=("${systems[@]}"); else parts=("$system"); fi
    scores_of dev "${parts[@]}"
    here "$exp/$system" calibrate calibrate train --quiet --config "$conf/calibrate.conf" \
      --key "$data/dev/utt2lang" "${scores[@]}" "$exp/$system/final.cal"
    scores_of eval "${parts[@]}"
    here "$exp/$system" apply calibrate apply --quiet \
      "$exp/$system/final.cal" "${scores[@]}" "$exp/$system/llrs.tsv"
  done
fi

if stage 7 "results"; then
  results=$(lrtools results-table --key "$data/eval/utt2lang" \
    GUMI-FIX="$exp/gumi_fix/llrs.tsv" GUMI-DEP="$exp/gumi_dep/llrs.tsv" \
    MAP-SVM="$exp/map_svm/llrs.tsv" fusion="$exp/fusion/llrs.tsv")
  report "Eval set of ${corpus:-the SYNTHETIC demo corpus; this says nothing about real speech}" \
    "$results"
fi
