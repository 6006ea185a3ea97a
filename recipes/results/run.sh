#!/usr/bin/env bash
recipe=$(cd "$(dirname "$0")" && pwd)
steps=$recipe/steps && [[ -d $steps ]] || steps=$recipe/../steps
# shellcheck source=recipes/steps/recipe.sh
. "$steps/recipe.sh"

about="The figures of docs/results.md: every preset and both peers, on clean and changed speech.
It times what it runs, so it runs on this machine, and each stage always does its work anew.

  run.sh --corpus MANIFEST --kaldi /path/to/kaldi/bin"
corpus=; option corpus "A manifest with speakers and splits, and ISO 639-3 labels."
out_of_set=; option out_of_set "A manifest of other languages, for the open-set figures."
presets="map-svm gumi-fix gumi-dep ivector fast best neural"; option presets "The presets to train."
repeated_option other_source "A manifest of speech from another source. Its eval split is used, if it has one."
kaldi=; option kaldi "The folder of Kaldi's programs. Without it, that peer is left out."
whisper=true; option whisper "Whether to run Whisper's own detection, which needs transformers."
debian=true; option debian "Whether to use the voices of the packages in local/debian_voices.py."
recipe_options
parse_options 0 "$@"
[[ -n $corpus ]] || usage_error "give --corpus"
corpus=$(absolute "$corpus") out_of_set=$(absolute "$out_of_set") kaldi=$(absolute "$kaldi")
values_of other_source
sources=()
for source in ${values[@]+"${values[@]}"}; do sources+=("$(absolute "$source")"); done
chosen_presets=$presets
start_recipe results
unchecked=true
sets=(eval telephone noisy mp3)
for source in ${sources[@]+"${sources[@]}"}; do sets+=("source_$(basename "${source%.*}")"); done
peer_sets=(eval_wav telephone noisy mp3) # Kaldi reads only 8 kHz WAV files.
if [[ $debian == true ]]; then sets+=(debian) peer_sets+=(debian); fi

timed() { python local/timed.py "$@"; }

# changed_copy SET CHANGE NAME. `speed1` changes nothing: it makes the WAV files that Kaldi needs.
changed_copy() { here "$exp" "copy.$3" augment-data --copies "$2" "$data/$1" "$data/$3"; }

if stage 1 "test sets"; then
  here "$exp" prepare prepare-data "$corpus" "$data" >/dev/null
  changed_copy eval speed1 eval_wav
  changed_copy eval telephone telephone
  changed_copy eval noise15+telephone noisy
  changed_copy eval mp3-8k mp3
  for source in ${sources[@]+"${sources[@]}"}; do
    python local/other_source.py "$source" "$data/eval" "$data/source_$(basename "${source%.*}")"
  done
  if [[ $debian == true ]]; then
    python local/debian_voices.py "$data/debian.tsv"
    lrtools prepare-data --quiet "$data/debian.tsv" "$data/debian_original" >/dev/null 2>&1
    changed_copy debian_original/eval speed1 debian
  fi
fi

if stage 2 "the presets"; then
  for preset in $chosen_presets; do
    dir=$exp/$preset
    timed "$dir/train.json" lrtools train --config "$conf/train.conf" --preset "$preset" "$corpus" "$dir/final.model"
    for set in "${sets[@]}"; do
      lrtools evaluate --llrs "$dir/$set.tsv" "$dir/final.model" "$data/$set" >"$dir/$set.txt"
    done
    timed "$dir/speed.json" lrtools identify --num-threads 1 "$dir/final.model" "$data/eval_wav/audio" >/dev/null
  done
fi

if [[ -n $kaldi ]] && stage 3 "Kaldi's i-vectors"; then
  dir=$exp/kaldi
  mkdir -p "$dir"
  changed_copy train speed1 train_wav
  changed_copy dev speed1 dev_wav
  peer() { PATH=$PATH:$kaldi timed "$1" local/kaldi_ivectors.sh "${@:2}" 2>>"$dir/log"; }
  peer "$dir/train.json" train "$data/train_wav" "$dir"
  for set in train_wav dev_wav "${peer_sets[@]}"; do
    peer "$dir/$set.json" extract "$data/$set" "$dir" "$dir/$set.ark"
  done
  lrtools train-gaussian "$dir/train_wav.ark" "$data/train_wav/utt2lang" "$dir/final.gaussian"
  lrtools score "$dir/final.gaussian" "$dir/dev_wav.ark" "$dir/dev.raw"
  python local/add_silent_rows.py "$dir/dev.raw" "$data/dev_wav"
  lrtools calibrate train --key "$data/dev_wav/utt2lang" "$dir/dev.raw" "$dir/final.cal"
  for set in "${peer_sets[@]}"; do
    lrtools score "$dir/final.gaussian" "$dir/$set.ark" "$dir/$set.raw"
    python local/add_silent_rows.py "$dir/$set.raw" "$data/$set"
    lrtools calibrate apply "$dir/final.cal" "$dir/$set.raw" "$dir/$set.tsv"
  done
  cp "$dir/eval_wav.json" "$dir/speed.json"
fi

if [[ $whisper == true ]] && stage 4 "Whisper's own detection"; then
  timed "$exp/whisper/speed.json" python local/whisper_detection.py "$data/eval_wav" "$exp/whisper/eval_wav.tsv"
fi

if stage 5 "the fast preset in use"; then
  python local/behaviour.py "$corpus" "$exp/fast/final.model" "$exp/behaviour" \
    ${out_of_set:+"$out_of_set"} >"$exp/behaviour.md"
fi

if stage 6 "the feature transform"; then
  local/transform.sh "$data" "$exp/transform" >"$exp/transform.txt"
fi

if stage 7 "tables"; then
  tables=$(python local/tabulate.py "$data" "$exp")
  report "$tables" "$(cat "$exp/behaviour.md" "$exp/transform.txt" 2>/dev/null)"
fi
