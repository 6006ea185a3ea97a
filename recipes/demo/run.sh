#!/usr/bin/env bash
recipe=$(cd "$(dirname "$0")" && pwd)
steps=$recipe/steps && [[ -d $steps ]] || steps=$recipe/../steps
# shellcheck source=recipes/steps/recipe.sh
. "$steps/recipe.sh"
# shellcheck source=recipes/steps/systems.sh
. "$steps/systems.sh"

about="Both papers' base systems and their fusion, from audio to models and an error table.

  run.sh                      on the small SYNTHETIC corpus beside this script
  run.sh --corpus MANIFEST    on your own speech"
corpus=; option corpus "A manifest, or any other corpus that prepare-data reads."
svm_mem=2G; option svm_mem "Memory for train-svm."
recipe_options
parse_options 0 "$@"
corpus=$(absolute "$corpus")
start_recipe demo
systems=(gumi_fix gumi_dep map_svm)
gumi_ubm=$exp/ubm/final.ubm map_ubm=$exp/map_ubm/final.ubm phi=$exp/phi/final.phi

if stage 1 "data directories"; then
  here "$exp" prepare prepare-data --config "$conf/prepare.conf" "${corpus:-corpus/manifest.tsv}" "$data"
fi

# The three systems have one front end, and the two GUMI systems have one UBM.
if stage 2 "features"; then
  features gumi_fix train dev eval
fi

if stage 3 "the universal background models"; then
  background_model gumi_fix train "$exp/ubm"
  background_model map_svm train "$exp/map_ubm"
fi

if stage 4 "statistics, and the data-dependent relevance factor"; then
  statistics "$gumi_ubm" true "$exp/stats"
  statistics "$map_ubm" false "$exp/map_stats"
  relevance "$gumi_ubm" "$exp/stats"
fi

if stage 5 "supervectors, SVMs and scores"; then
  supervector_system gumi_fix "$gumi_ubm" "$exp/stats"
  supervector_system gumi_dep "$gumi_ubm" "$exp/stats" "$phi"
  supervector_system map_svm "$map_ubm" "$exp/map_stats"
fi

if stage 6 "calibration, fusion and models"; then
  for system in "${systems[@]}" fusion; do
    if [[ $system == fusion ]]; then parts=("${systems[@]}"); else parts=("$system"); fi
    dir=$exp/$system
    files_of dev/scores.tsv "${parts[@]}"
    here "$dir" calibrate calibrate train --quiet --config "$conf/calibrate.conf" \
      --key "$data/dev/utt2lang" "${files[@]}" "$dir/final.cal"
    files_of eval/scores.tsv "${parts[@]}"
    here "$dir" apply calibrate apply --quiet "$dir/final.cal" "${files[@]}" "$dir/llrs.tsv"
    files_of final.svm "${parts[@]}"
    pack "$dir" "$gumi_ubm" "$map_ubm" "$phi" "${files[@]}"
  done
fi

if stage 7 "results"; then
  table=(lrtools results-table --key "$data/eval/utt2lang"
    GUMI-FIX="$exp/gumi_fix/llrs.tsv" GUMI-DEP="$exp/gumi_dep/llrs.tsv"
    MAP-SVM="$exp/map_svm/llrs.tsv" fusion="$exp/fusion/llrs.tsv")
  results=$("${table[@]}")
  "${table[@]}" --utt2spk "$data/eval/utt2spk" --baseline GUMI-FIX >"$exp/intervals.txt"
  report "Eval set of ${corpus:-the SYNTHETIC demo corpus; this says nothing about real speech}" \
    "$results" "With intervals and paired differences: $(absolute "$exp")/intervals.txt" \
    "Models for lrtools identify: $(absolute "$exp")/*/final.model"
fi
