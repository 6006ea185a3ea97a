#!/usr/bin/env bash
# Uses every file in the folder $1 on one clip, and writes the results as *.expected.
# With `offline` as $2, it leaves out the model whose encoder must be downloaded.
set -euo pipefail
clip=$(cd "$(dirname "$0")" && pwd)/../../recipes/demo/corpus/fra/m5_1.opus
echo "clip $clip" >clip.scp
compute-sdc --detector energy --sdc 4-1-3-2 clip.scp clip.ark
acc-stats --second-order "$1/ubm" clip.ark clip_stats.ark
map-adapt --kernel gumi --phi "$1/phi" "$1/ubm" clip_stats.ark ark:- | score "$1/svm" ark:- - >svm.expected
lrtools extract-ivectors "$1/ubm" "$1/extractor" clip_stats.ark ark:- | score "$1/gaussian" ark:- - >gaussian.expected
lrtools score-transformed "$1/ubm" "$1/transform" clip.ark - | calibrate apply "$1/calibration" - - >llrs.expected
lrtools identify --detector energy --json "$1/model" - <"$clip" >model.expected
if [[ ${2:-} != offline ]]; then
  lrtools identify --detector energy --json "$1/neural" - <"$clip" >neural.expected
fi
