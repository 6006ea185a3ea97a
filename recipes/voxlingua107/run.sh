#!/usr/bin/env bash
recipe=$(cd "$(dirname "$0")" && pwd)
steps=$recipe/steps && [[ -d $steps ]] || steps=$recipe/../steps
# shellcheck source=recipes/steps/recipe.sh
. "$steps/recipe.sh"

about="Trains a model on a large corpus with any preset, and measures its error.
It is written for VoxLingua107, and takes any corpus that prepare-data reads. The eval set may lack
most of the languages. For VoxLingua107, unzip dev.zip into the folder dev/ beside the languages.

  run.sh --corpus /corpora/voxlingua107 --cmd 'lrtools run --backend slurm' --nj 100"
corpus=; option corpus "The corpus."
preset=fast; option preset "The name of a preset, or a .toml file."
max_hours=; option max_hours "Train on at most this many hours. By default, all the audio is used."
recipe_options
parse_options 0 "$@"
[[ -n $corpus || $unchecked == true ]] || usage_error "give --corpus"
corpus=$(absolute "$corpus")
if [[ -f $preset ]]; then preset=$(absolute "$preset"); fi
start_recipe voxlingua107
system=$(basename "$preset" .toml)
dir=$exp/$system

if stage 1 "data directories"; then
  here "$exp" prepare prepare-data --config "$conf/prepare.conf" "$corpus" "$data"
fi

# All presets share one work folder, so that they reuse each other's features and embeddings.
# `train` does its own checks of what is up to date, so --stage 3 leaves it out.
if ((stage <= 2)) && stage 2 "training on the train and dev sets"; then
  lrtools train --config "$conf/train.conf" --preset "$preset" ${max_hours:+--max-hours "$max_hours"} \
    --cmd "$cmd" --nj "$nj" --work-dir "$exp/work" "$data" "$dir/final.model"
fi

if stage 3 "scores of the eval set"; then
  job "$dir" evaluate evaluate --config "$conf/evaluate.conf" --llrs "$dir/llrs.tsv" \
    --report "$dir/report.html" "$dir/final.model" "$data/eval"
fi

if stage 4 "results"; then
  results=$(lrtools results-table --quiet --key "$data/eval/utt2lang" --utt2spk "$data/eval/utt2spk" \
    "$system=$dir/llrs.tsv")
  report "Eval set of $corpus, choosing among all the model's languages" "$results" \
    "The model: $dir/final.model" "Its report: $dir/report.html"
fi
