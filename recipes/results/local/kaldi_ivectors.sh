#!/usr/bin/env bash
# The peer: Kaldi's i-vectors with the front end of its lre07 recipe, on one core.
#
#   kaldi_ivectors.sh train DATA_DIR DIR [COMPONENTS [DIMENSION]]    writes DIR/final.{dubm,ie}
#   kaldi_ivectors.sh extract DATA_DIR DIR ARK
#
# Kaldi's programs must be on the PATH, and the audio must be 8 kHz PCM WAV.
set -euo pipefail
action=$1 data=$2 dir=$3
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
mkdir -p "$dir"
scratch=$(mktemp -d "$dir/scratch.XXXXXX")
trap 'rm -r "$scratch"' EXIT
feats=ark:$scratch/feats.ark posteriors=ark:$scratch/post.ark

compute-mfcc-feats --sample-frequency=8000 --frame-length=20 --low-freq=20 --high-freq=3700 \
  --num-ceps=7 "scp:$data/wav.scp" "ark:$scratch/mfcc.ark"
compute-vad --vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5 "ark:$scratch/mfcc.ark" "ark:$scratch/vad.ark"
apply-cmvn-sliding --norm-vars=false --center=true --cmn-window=300 "ark:$scratch/mfcc.ark" ark:- |
  add-deltas-sdc ark:- ark:- | select-voiced-frames ark:- "ark,s,cs:$scratch/vad.ark" "$feats"

if [[ $action == train ]]; then
  gmm-global-init-from-feats --num-gauss="${4:-256}" --num-gauss-init=$((${4:-256} / 2)) \
    --num-frames=500000 --num-iters=20 --num-threads=1 "$feats" "$dir/final.dubm"
fi
gmm-global-get-post --n=20 --min-post=0.025 "$dir/final.dubm" "$feats" "$posteriors"

if [[ $action == extract ]]; then
  ivector-extract "$dir/final.ie" "$feats" "$posteriors" ark:- | ivector-normalize-length ark:- "ark:$4"
  exit
fi
gmm-global-to-fgmm "$dir/final.dubm" "$scratch/full.ubm"
ivector-extractor-init --ivector-dim="${5:-300}" --use-weights=false "$scratch/full.ubm" "$scratch/0.ie"
for iteration in 1 2 3 4 5; do
  ivector-extractor-acc-stats --num-threads=1 "$scratch/$((iteration - 1)).ie" "$feats" "$posteriors" "$scratch/acc"
  ivector-extractor-est --num-threads=1 "$scratch/$((iteration - 1)).ie" "$scratch/acc" "$scratch/$iteration.ie"
done
mv "$scratch/5.ie" "$dir/final.ie"
