#!/usr/bin/env bash
# Makes one tiny file of each kind in a NEW folder, from the synthetic demo corpus, with what they
# compute. Run it once for each format version; the folders of earlier versions never change.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir "$1"
out=$(cd "$1" && pwd)
cd "$(mktemp -d)"

lrtools prepare-data "$here/../../recipes/demo/corpus" all
for set in train dev; do
  lrtools subset-data --languages deu,fra "all/$set" "$set"
  compute-sdc --sdc 4-1-3-2 "$set" "$set.ark"
done
train-ubm --num-components 4 train.ark "$out/ubm"
acc-stats --second-order "$out/ubm" train.ark stats.ark
estimate-phi "$out/ubm" stats.ark "$out/phi"
map-adapt --kernel gumi --phi "$out/phi" "$out/ubm" stats.ark ark:- | train-svm ark:- train/utt2lang "$out/svm"
lrtools train-ivector --dimension 3 "$out/ubm" stats.ark "$out/extractor"
lrtools extract-ivectors "$out/ubm" "$out/extractor" stats.ark ark:- |
  lrtools train-gaussian ark:- train/utt2lang "$out/gaussian"
train-feat-transform --max-iters 2 --dev-feats train.ark --dev-key train/utt2lang \
  "$out/ubm" train.ark train/utt2lang transform
mkdir "$out/transform" && cp transform/*.{transform,svm,lrt} "$out/transform"
lrtools score-transformed "$out/ubm" transform dev.ark ark.tsv
calibrate train --key dev/utt2lang ark.tsv "$out/calibration"

cat >preset.toml <<'TOML'
subsystem = [
  { name = "a", ubm.num-components = 4, supervector = { kernel = "gumi", variance-weight = 0.7 }, front-end = { dct = "3-13-3", pitch = true, speed-spread = 0.1 } },
  { name = "b", ubm.num-components = 4, phi = {}, front-end.sdc = "4-1-3-2" },
  { name = "c", ubm.num-components = 4, ivector.dimension = 3, classifiers = ["gaussian"], front-end.sdc = "4-1-3-2" },
]
TOML
lrtools train --preset preset.toml train "$out/model"
cat >neural.toml <<'TOML'
subsystem = [{ name = "a", encoder = { encoder = "openai/whisper-tiny", layers = "2" }, svm.standardise = true }]
TOML
lrtools train --preset neural.toml train "$out/neural"
bash "$here/use.sh" "$out"
cp ./*.expected "$out"
