"""The small commands beside their peers. Each function is a group that can be asked for."""

import re

from benchmarks import inputs
from benchmarks.inputs import HOURS, ROOT, SHAPES
from benchmarks.measure import Bench

PEER = f"python '{ROOT}/benchmarks/peers.py'"
KALDI_FRONT_END = """
    compute-mfcc-feats --sample-frequency=8000 --frame-length=20 --num-ceps=7 --dither={1} scp:{0}/wav.scp ark:out.mfcc
    compute-vad ark:out.mfcc ark:out.vad
    apply-cmvn-sliding --center=true ark:out.mfcc ark:- | add-deltas-sdc ark:- ark:- |
      select-voiced-frames ark:- ark,s,cs:out.vad ark:out.ark"""
KALDI_STATS = """
    gmm-gselect --n=20 final.dubm scp:{0} ark:out.gselect
    gmm-global-acc-stats --gselect=ark,s,cs:out.gselect final.dubm scp:{0} out.acc"""
KALDI_UBM = """
    gmm-global-init-from-feats --num-gauss=1024 --num-gauss-init=512 --num-frames=500000 \
      --num-iters=20 --num-threads=1 scp:fit.scp kaldi.dubm"""
KALDI_IVECTOR_TRAINING = """
    gmm-global-get-post --n=20 --min-post=0.025 small.dubm scp:1000.scp ark:out.post
    gmm-global-to-fgmm small.dubm out.full
    ivector-extractor-init --ivector-dim=200 --use-weights=false out.full kaldi.ie
    for _ in 1 2; do
      ivector-extractor-acc-stats --num-threads=1 kaldi.ie scp:1000.scp ark:out.post out.acc
      ivector-extractor-est --num-threads=1 kaldi.ie out.acc kaldi.ie
    done"""
KALDI_IVECTORS = """
    gmm-global-get-post --n=20 --min-post=0.025 small.dubm scp:4s.scp ark:- |
      ivector-extract kaldi.ie scp:4s.scp ark,s,cs:- ark:out.ark"""


def features(bench: Bench) -> None:
    inputs.make_audio(bench)
    for shape in SHAPES:
        lines = {
            "Kaldi": KALDI_FRONT_END.format(shape, 1),
            "Kaldi, dither off": KALDI_FRONT_END.format(shape, 0),
            "python_speech_features": f"{PEER} speech_features {shape}/wav.scp out.ark",
        }
        peers = {name: bench.time_peer(name, line) for name, line in lines.items()}
        for detector in ("energy", "trained"):
            command = f"compute-sdc --detector {detector}"
            bench.compare(f"`{command}`, {shape} files", f"{command} {shape} out.ark", peers)
    for coding, name in {"opus": "Opus", "mp3": "MP3"}.items():
        inputs.make_compressed(bench, coding)
        bench.compare(f"`compute-sdc`, 1 h of {name}", f"compute-sdc {coding}.scp out.ark")


def statistics(bench: Bench) -> None:
    inputs.make_system(bench)
    kaldi = {
        shape: bench.time_peer("Kaldi", KALDI_STATS.format(f"{shape}.scp")) for shape in SHAPES
    }
    for shape in SHAPES:
        peers = {"Kaldi": kaldi[shape]}
        if shape == "30s":
            peers["scikit-learn"] = f"{PEER} sklearn_stats final.ubm 30s.scp out.ark"
        line = f"acc-stats --second-order final.ubm {shape}.scp out.ark"
        bench.compare(f"`acc-stats --second-order`, {shape} files", line, peers)
    line = "lrtools acc-ubm final.ubm 4s.scp out.acc"
    bench.compare("`acc-ubm`, 4s files", line, {"Kaldi": kaldi["4s"]})


def ubm(bench: Bench) -> None:
    inputs.make_system(bench)
    bench.run("awk 'NR % 10 < 3' 30s.scp >fit.scp; awk 'NR % 5 == 3' 30s.scp >held_out.scp")

    def held_out(model: str) -> float:
        log = bench.run(f"acc-stats {model} held_out.scp ark:/dev/null 2>&1")
        return float(re.findall(r"log-likelihood (\S+)", log)[0])

    kaldi = bench.time_peer("Kaldi", KALDI_UBM)
    goal = held_out("kaldi.dubm") if kaldi else float("-inf")
    for count in (4, 8, 16, 32):  # From the default, until Kaldi's likelihood is reached
        line = f"train-ubm --num-components 1024 --num-iters {count} fit.scp ours.ubm"
        bench.run(line)
        if (reached := held_out("ours.ubm")) >= goal:
            break
    title = (
        f"`train-ubm`, 1024 components, {count} iterations, held-out log-likelihood {reached:.3f}"
    )
    bench.compare(title, line, {f"Kaldi, {goal:.3f}": kaldi})
    bench.compare(
        "`train-ubm`, 128 components",
        "train-ubm --num-components 128 fit.scp out.ubm",
        {"scikit-learn": f"{PEER} sklearn_ubm fit.scp 128"},
    )


def vectors(bench: Bench) -> None:
    inputs.make_system(bench)
    bench.compare(
        "`map-adapt --kernel gumi`", "map-adapt --kernel gumi final.ubm stats.scp out.ark"
    )
    bench.compare(
        "`estimate-phi`, 5 iterations", "estimate-phi --num-iters 5 final.ubm stats.scp out.phi"
    )
    bench.compare(
        "`train-svm`, 12 languages",
        "train-svm vectors.scp 4s/utt2lang out.svm",
        {"LIBLINEAR": f"{PEER} liblinear vectors.scp 4s/utt2lang"},
    )
    bench.compare("`score`", "score final.svm vectors.scp out.tsv")


def ivectors(bench: Bench) -> None:
    inputs.make_system(bench)
    bench.run("train-ubm --num-iters 0 30s.scp small.ubm; lrtools copy-ubm small.ubm small.dubm")
    bench.compare(
        "`acc-stats` and `train-ivector`, 256 × 200, 2 iterations",
        "acc-stats small.ubm 1000.scp out.ark; lrtools train-ivector --num-iters 2 small.ubm out.ark ours.ie",
        {"Kaldi": KALDI_IVECTOR_TRAINING},
    )
    bench.compare(
        "`acc-stats` and `extract-ivectors`, 4s files",
        "acc-stats small.ubm 4s.scp ark:- | lrtools extract-ivectors small.ubm ours.ie ark:- out.ark",
        {"Kaldi": KALDI_IVECTORS},
    )
    inputs.make_vectors(bench, "short", 30000, 600, 23)
    bench.compare(
        "`train-gaussian`, 30,000 × 600 synthetic",
        "lrtools train-gaussian short.ark short.key out.gaussian",
        {"scikit-learn": f"{PEER} sklearn_gaussian short.ark short.key"},
    )


def transform(bench: Bench) -> None:
    inputs.make_system(bench)
    bench.run(
        """awk 'NR % 10 == 0' 30s.scp >dev.scp; awk 'NR % 10' 30s.scp >fit.scp; rm -rf transform
        join dev.scp 30s/utt2lang | cut -d' ' -f1,3 >dev.key
        acc-stats final.ubm fit.scp ark:- | map-adapt final.ubm ark:- kl.ark
        train-feat-transform --max-iters 0 --dev-feats dev.scp --dev-key dev.key final.ubm fit.scp 30s/utt2lang transform"""
    )
    both = "acc-stats final.ubm 30s.scp out.ark; train-svm kl.ark 30s/utt2lang out.svm"
    bench.compare(
        "`train-feat-transform`, one language's iteration, 30s files",
        "python -c \"import pathlib, lrtools.transform.jobs as j; j.run_job(pathlib.Path('transform/work'), 1, 0)\"",
        {"our `acc-stats` and `train-svm`": both},
    )
    bench.compare(
        f"`score-transformed`, 12 languages, {6 * HOURS} min",
        "lrtools score-transformed final.ubm transform dev.scp out.tsv",
    )


def scores(bench: Bench) -> None:
    inputs.make_scores(bench, "dev", 24000, 23)
    inputs.make_scores(bench, "many", 217392, 23)
    bench.compare(
        "`calibrate train`, 24,000 × 23 synthetic",
        "calibrate train --key dev.key dev.tsv ours.cal",
        {"scikit-learn": f"{PEER} sklearn_calibration dev.tsv dev.key"},
    )
    bench.compare(
        "`calibrate apply`, 5 million synthetic trials", "calibrate apply ours.cal many.tsv out.tsv"
    )
    bench.compare(
        "`eval-eer`, 5 million synthetic trials",
        "eval-eer many.tsv many.key",
        {"scikit-learn, EER alone": f"{PEER} sklearn_eer many.tsv many.key"},
    )


def files(bench: Bench) -> None:
    inputs.make_system(bench)
    bench.compare("`prepare-data`, 4s files", "lrtools prepare-data 4s out")
    bench.compare("`augment-data`, two speeds, 30s files", "lrtools augment-data 30s out")
    bench.compare(
        "`copy-table`, features of 4s files",
        "lrtools copy-table 4s.scp out.ark",
        {"Kaldi": "copy-feats scp:4s.scp ark:out.ark"},
    )


GROUPS = [features, statistics, ubm, vectors, ivectors, transform, scores, files]
