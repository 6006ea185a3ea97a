#!/usr/bin/env bash
recipe=$(cd "$(dirname "$0")" && pwd)
steps=$recipe/steps && [[ -d $steps ]] || steps=$recipe/../steps
# shellcheck source=recipes/steps/recipe.sh
. "$steps/recipe.sh"

about="Builds a ready-made model, and the background that gives users' models the class 'other'.
docs/world.md describes the four manifests. Whisper-small takes 15 to 60 minutes of one core."
model=world; option model "world or world-fast."
fleurs=; option fleurs "A manifest of FLEURS."
voxlingua=; option voxlingua "A manifest of VoxLingua107, with the splits dev and eval."
common_voice=; option common_voice "A manifest of Common Voice."
extra=; option extra "A manifest of Common Voice's languages that have few speakers."
recipe_options
parse_options 0 "$@"
manifests=()
for manifest in "$fleurs" "$voxlingua" "$common_voice" "$extra"; do
  [[ -f $manifest ]] || usage_error "give a file for each of --fleurs, --voxlingua, --common-voice and --extra"
  manifests+=("$(absolute "$manifest")")
done
start_recipe world
[[ -f $conf/$model.conf ]] || usage_error "--model takes world or world-fast"
dir=$exp/$model

if stage 1 "data directories"; then
  python local/select_clips.py "$data/manifests" "${manifests[@]}"
  for name in plain to_narrow; do
    here "$exp" "prepare.$name" prepare-data "$data/manifests/$name.tsv" "$data/$name"
  done
  job "$exp" narrow augment-data --copies telephone --sample-rate 16000 \
    "$data/to_narrow" "$data/narrow"
  here "$exp" train combine-data "$data/plain/train" "$data/narrow" --output "$data/train"
  here "$exp" dev combine-data "$data/plain/dev" --output "$data/dev"
fi

if stage 2 "the encoder's vectors"; then
  for set in train dev; do
    job "$dir" "extract.$set" extract-embeddings --config "$conf/$model.conf" \
      --decoder-states "$dir/decoder/$set.scp" --detection "$dir/detection/$set.scp" \
      "$data/$set" "$dir/encoder/$set.scp"
  done
fi

if stage 3 "SVMs"; then
  for part in encoder decoder; do
    "$steps/train_svm.sh" --config "$conf/svm.conf" \
      "$dir/$part/train.scp" "$data/train/utt2lang" "$dir/$part"
  done
fi

if ((stage <= 4)) && stage 4 "fusion with Whisper's detection"; then
  python local/fuse_with_detection.py "$data" "$dir"
  here "$dir" pack pack-model --config "$conf/pack.conf" \
    "$dir"/{encoder,decoder,detection}/all.classifier "$dir/final.cal" "$dir/packed.model"
fi

if ((stage <= 5)) && stage 5 "names and notes"; then
  python local/finish_model.py "$data" "$dir" "$conf/notes.toml" "$model"
fi

if ((stage <= 6)) && stage 6 "the background"; then
  python local/fit_background.py "$data" "$dir"
fi

if stage 7 "results"; then
  report "VoxLingua107's eval split" "$(lrtools evaluate "$dir/final.model" "${manifests[1]}")" \
    "Common Voice's eval split" "$(lrtools evaluate "$dir/final.model" "${manifests[2]}")" \
    "To ship them, copy $dir/final.model to lrtools/models/$model.model, and $dir/*.background beside it."
fi
