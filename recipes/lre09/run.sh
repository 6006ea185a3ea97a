#!/usr/bin/env bash
# Paper A on NIST LRE09: GUMI supervectors with a fixed and a data-dependent relevance factor.
# Prints Table 1 and writes NIST's trial list. It has not been run on the LDC discs.
#
#   run.sh --train data/callfriend --train voa.tsv --dev data/lre07 --lre09 /corpora/LDC2014S06
recipe=$(cd "$(dirname "$0")" && pwd)
steps=$recipe/steps && [[ -d $steps ]] || steps=$recipe/../steps
# shellcheck source=recipes/steps/recipe.sh
. "$steps/recipe.sh"

# Options
train=() # a Kaldi data directory or a manifest to train on; may be repeated
dev=() # the same, to calibrate on
lre09= # LDC2014S06
key= # its key, if that is not named NIST_LRE09_segment.key*
key_columns= # such as id=1,language=2,side=6,duration=4
language_map= # two columns: a label in your corpora, and its LRE09 name
allow_missing=false # true: run on the corpora and languages that are there
svm_mem=16G # memory for train-svm
stage=1 # the first stage to run; finished work is skipped anyway
stop_stage=99 # the last one
unchecked=false # true: do not check that the stages before --stage are up to date
nj= # parallel jobs; by default, as many as there are cores
cmd= # the launcher; by default that of cmd.sh
conf= # a folder of settings in place of the recipe's own
work_dir= # where data/ and exp/ go; by default, beside this script
parse_options 0 "$@"
if [[ $unchecked != true ]] && [[ -z $lre09 || ${#train[@]} == 0 || ${#dev[@]} == 0 ]]; then
  usage_error "give --train, --dev and --lre09"
fi
corpora=(--lre09 "$(absolute "$lre09")" ${key_columns:+--key-columns "$key_columns"})
corpora+=(${key:+--key "$(absolute "$key")"} ${language_map:+--language-map "$(absolute "$language_map")"})
for corpus in ${train[@]+"${train[@]}"}; do corpora+=(--train "$(absolute "$corpus")"); done
for corpus in ${dev[@]+"${dev[@]}"}; do corpora+=(--dev "$(absolute "$corpus")"); done
start_recipe lre09
systems=(gumi_fix gumi_dep)
ubm=$exp/ubm/final.ubm

if stage 1 "data directories"; then
  here "$exp" prepare prepare-lre09 --config "$conf/prepare.conf" --allow-missing="$allow_missing" \
    "${corpora[@]}" "$data"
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
fi

if stage 6 "a back end and a fusion for each duration"; then
  for system in "${systems[@]}" fusion; do
    if [[ $system == fusion ]]; then parts=("${systems[@]}"); else parts=("$system"); fi
    dir=$exp/$system
    scores_of dev "${parts[@]}"
    job "$dir" calibrate calibrate train --config "$conf/calibrate.conf" --key "$data/dev/utt2lang" \
      --groups "$data/dev/utt2group" --folds "$data/dev/utt2fold" "${scores[@]}" "$dir/final.cal"
    scores_of eval "${parts[@]}"
    here "$dir" apply calibrate apply --groups "$data/eval/utt2group" "$dir/final.cal" \
      "${scores[@]}" "$dir/llrs.tsv"
    here "$dir" trials nist-trials "$dir/llrs.tsv" "$dir/trials.txt"
  done
fi

if stage 7 "results"; then
  table=$(lrtools results-table --key "$data/eval/utt2lang" --groups "$data/eval/utt2group" \
    --published "$conf/table1.tsv" GUMI-FIX="$exp/gumi_fix/llrs.tsv" \
    GUMI-DEP="$exp/gumi_dep/llrs.tsv" fusion="$exp/fusion/llrs.tsv")
  report "$(<"$data/source.txt") Table 1, closed set" "$table" "Trial lists: $exp/*/trials.txt"
fi
