#!/usr/bin/env bash
recipe=$(cd "$(dirname "$0")" && pwd)
steps=$recipe/steps && [[ -d $steps ]] || steps=$recipe/../steps
# shellcheck source=recipes/steps/recipe.sh
. "$steps/recipe.sh"
# shellcheck source=recipes/steps/systems.sh
. "$steps/systems.sh"

about="You et al. (2011) on NIST LRE09: GUMI supervectors with a fixed and a data-dependent relevance factor.
It prints their Table 1 and writes NIST's trial list. It has not been run on the LDC discs.

  run.sh --train data/callfriend --train voa.tsv --dev data/lre07 --lre09 /corpora/LDC2014S06"
repeated_option train "A Kaldi data directory or a manifest to train on."
repeated_option dev "A Kaldi data directory or a manifest to calibrate on."
lre09=; option lre09 "The folder of LDC2014S06."
key=; option key "The key of LDC2014S06, if it is not named NIST_LRE09_segment.key*."
key_columns=; option key_columns "The key's fields, such as id=1,language=2,side=6,duration=4."
language_map=; option language_map "A file with two columns: a label in your corpora, and its LRE09 name."
allow_missing=false; option allow_missing "Continue even if some corpora or languages are missing."
svm_mem=2G; option svm_mem "Memory for train-svm."
recipe_options
parse_options 0 "$@"
[[ -n $lre09 || $unchecked == true ]] || usage_error "give --train, --dev and --lre09"
corpora=(--lre09 "$(absolute "$lre09")" ${key_columns:+--key-columns "$key_columns"})
corpora+=(${key:+--key "$(absolute "$key")"} ${language_map:+--language-map "$(absolute "$language_map")"})
for set in train dev; do
  values_of "$set"
  [[ ${#values[@]} != 0 || $unchecked == true ]] || usage_error "give --train, --dev and --lre09"
  for corpus in ${values[@]+"${values[@]}"}; do corpora+=("--$set" "$(absolute "$corpus")"); done
done
start_recipe lre09
systems=(gumi_fix gumi_dep)
ubm=$exp/ubm/final.ubm phi=$exp/phi/final.phi

if stage 1 "data directories"; then
  here "$exp" prepare prepare-lre09 --config "$conf/prepare.conf" --allow-missing="$allow_missing" \
    "${corpora[@]}" "$data"
fi

# The two systems have one front end and one UBM.
if stage 2 "features"; then
  features gumi_fix train dev eval
fi

if stage 3 "the universal background model"; then
  background_model gumi_fix train "$exp/ubm"
fi

if stage 4 "statistics, and the data-dependent relevance factor"; then
  statistics "$ubm" true "$exp/stats"
  relevance "$ubm" "$exp/stats"
fi

if stage 5 "supervectors, SVMs and scores"; then
  supervector_system gumi_fix "$ubm" "$exp/stats"
  supervector_system gumi_dep "$ubm" "$exp/stats" "$phi"
fi

if stage 6 "a back end and a fusion for each duration, and models"; then
  for system in "${systems[@]}" fusion; do
    if [[ $system == fusion ]]; then parts=("${systems[@]}"); else parts=("$system"); fi
    dir=$exp/$system
    files_of dev/scores.tsv "${parts[@]}"
    job "$dir" calibrate calibrate train --config "$conf/calibrate.conf" --key "$data/dev/utt2lang" \
      --groups "$data/dev/utt2group" --folds "$data/dev/utt2fold" "${files[@]}" "$dir/final.cal"
    files_of eval/scores.tsv "${parts[@]}"
    here "$dir" apply calibrate apply --groups "$data/eval/utt2group" "$dir/final.cal" \
      "${files[@]}" "$dir/llrs.tsv"
    here "$dir" trials nist-trials "$dir/llrs.tsv" "$dir/trials.txt"
    files_of final.svm "${parts[@]}"
    pack "$dir" "$ubm" "$phi" "${files[@]}"
  done
fi

if stage 7 "results"; then
  table=$(lrtools results-table --key "$data/eval/utt2lang" --groups "$data/eval/utt2group" \
    --utt2spk "$data/eval/utt2spk" --published "$conf/table1.tsv" --baseline GUMI-FIX --det "$exp/det.pdf" \
    GUMI-FIX="$exp/gumi_fix/llrs.tsv" GUMI-DEP="$exp/gumi_dep/llrs.tsv" fusion="$exp/fusion/llrs.tsv")
  report "$(<"$data/source.txt") Table 1, closed set" "$table" "DET curves: $exp/det.pdf" \
    "Trial lists: $exp/*/trials.txt" "Models for lrtools identify: $exp/*/final.model"
fi
