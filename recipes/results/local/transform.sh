#!/usr/bin/env bash
# The feature transform, with and without its options, on the LRE03 languages of a corpus.
#
#   transform.sh DATA_DIR DIR    DATA_DIR has train/, dev/ and eval/. Prints a table.
set -euo pipefail
data=$1 dir=$2
languages=ara,cmn,deu,eng,fas,fra,hin,jpn,spa,tam,vie
variants=("base --max-iters 0" "transform" "context --context 1" "matrix-penalty --matrix-penalty 100"
  "vector-penalty --vector-penalty 1")

for set in train dev eval; do
  lrtools subset-data --quiet --languages "$languages" "$data/$set" "$dir/$set"
  lrtools compute-sdc --quiet "$dir/$set" "$dir/$set.scp"
done
lrtools train-ubm --quiet --num-components 256 "$dir/train.scp" "$dir/final.ubm"

systems=()
for variant in "${variants[@]}"; do
  read -ra options <<<"$variant"
  system=$dir/${options[0]}
  lrtools train-feat-transform --dev-feats "$dir/dev.scp" --dev-key "$dir/dev/utt2lang" \
    "$dir/final.ubm" "$dir/train.scp" "$dir/train/utt2lang" "$system" "${options[@]:1}"
  for set in dev eval; do
    lrtools score-transformed --quiet "$dir/final.ubm" "$system" "$dir/$set.scp" "$system/$set.tsv"
  done
  lrtools calibrate train --quiet --key "$dir/dev/utt2lang" "$system/dev.tsv" "$system/final.cal"
  lrtools calibrate apply --quiet "$system/final.cal" "$system/eval.tsv" "$system/llrs.tsv"
  systems+=("${options[0]}=$system/llrs.tsv")
done
lrtools results-table --key "$dir/eval/utt2lang" --utt2spk "$dir/eval/utt2spk" "${systems[@]}"
