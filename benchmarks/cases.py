"""The comparisons. Each function is one group that `python -m benchmarks` can be asked for."""

import re

from benchmarks import inputs
from benchmarks.inputs import ROOT, SHAPES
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


def features(bench: Bench) -> None:
    inputs.make_audio(bench)
    for shape in SHAPES:
        peers = {
            "Kaldi, as lre07 runs it": KALDI_FRONT_END.format(shape, 1),
            "Kaldi, with no dither": KALDI_FRONT_END.format(shape, 0),
            "python_speech_features": f"{PEER} speech_features {shape}/wav.scp out.ark",
        }
        bench.compare(f"`compute-sdc`, 3 h as {shape} files", f"compute-sdc {shape} out.ark", peers)


def statistics(bench: Bench) -> None:
    inputs.make_system(bench)
    for shape in SHAPES:
        peers = {"Kaldi": KALDI_STATS.format(f"{shape}.scp")}
        peers |= (
            {"scikit-learn": f"{PEER} sklearn_stats final.ubm 30s.scp out.ark"}
            if shape == "30s"
            else {}
        )
        bench.compare(
            f"`acc-stats --second-order`, 1024 × 56, 3 h as {shape} files",
            f"acc-stats --second-order final.ubm {shape}.scp out.ark",
            peers,
        )


def ubm(bench: Bench) -> None:
    inputs.make_system(bench)
    bench.run("awk 'NR % 5 < 2' 30s.scp >fit.scp; awk 'NR % 5 == 3' 30s.scp >held_out.scp")

    def held_out(model: str) -> str:
        log = bench.run(f"acc-stats {model} held_out.scp ark:/dev/null 2>&1")
        return re.findall(r"log-likelihood (\S+)", log)[0]

    ours = "train-ubm --num-components 1024 fit.scp ours.ubm"
    bench.run(ours)
    peers = {}
    if bench.kaldi:  # As its lre07 recipe runs it
        timing = bench.time(
            "gmm-global-init-from-feats --num-gauss=1024 --num-gauss-init=512 --num-frames=500000 --num-iters=20 --num-threads=1 scp:fit.scp kaldi.dubm"
        )
        peers[f"Kaldi, which reaches {held_out('kaldi.dubm')}"] = timing
    bench.compare(
        f"`train-ubm`, 1024 components, 72 min, to a held-out log-likelihood of {held_out('ours.ubm')}",
        ours,
        peers,
    )
    bench.compare(
        "`train-ubm`, 128 components",
        "train-ubm --num-components 128 fit.scp out.ubm",
        {"scikit-learn": f"{PEER} sklearn_ubm fit.scp 128"},
    )


def vectors(bench: Bench) -> None:
    inputs.make_system(bench)
    size = "1,000 × 57,344"
    bench.compare(
        f"`train-svm`, {size}, 12 languages",
        "train-svm vectors.scp 4s/utt2lang out.svm",
        {"LIBLINEAR": f"{PEER} liblinear vectors.scp 4s/utt2lang"},
    )
    bench.compare(
        f"`map-adapt --kernel gumi`, {size}",
        "map-adapt --kernel gumi final.ubm stats.scp out.ark",
        {},
    )
    bench.compare(
        f"`estimate-phi`, {size}, 5 iterations",
        "estimate-phi --num-iters 5 final.ubm stats.scp out.phi",
        {},
    )
    bench.compare(f"`score`, {size}", "score final.svm vectors.scp out.tsv", {})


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
        "One language's iteration of `train-feat-transform`, 3 h",
        "lrtools step-feat-transform transform/work 1 1",
        {"our `acc-stats` and `train-svm`": both},
    )


def scores(bench: Bench) -> None:
    inputs.make_scores(bench, "dev", 24000, 23)
    inputs.make_scores(bench, "many", 217392, 23)
    bench.compare(
        "`calibrate train`, 24,000 × 23 synthetic scores",
        "calibrate train --key dev.key dev.tsv out.cal",
        {"scikit-learn": f"{PEER} sklearn_calibration dev.tsv dev.key"},
        False,
    )
    bench.compare(
        "`eval-eer`, 5 million synthetic trials",
        "eval-eer many.tsv many.key",
        {"scikit-learn, EER alone": f"{PEER} sklearn_eer many.tsv many.key"},
        False,
    )


def chain(bench: Bench) -> None:
    inputs.make_audio(bench)
    bench.run(
        "mkdir -p fit test; awk 'NR % 4 == 1' 4s/wav.scp >fit/wav.scp; awk 'NR % 8 == 2' 4s/wav.scp >test/wav.scp"
    )
    ours = """
        compute-sdc fit out.fit.ark; train-ubm --num-components 256 out.fit.ark out.ubm
        vectors() { acc-stats --second-order out.ubm "$1" ark:- | map-adapt --kernel gumi out.ubm ark:- ark:-; }
        vectors out.fit.ark | train-svm ark:- 4s/utt2lang out.svm
        compute-sdc test ark:- | vectors ark:- | score out.svm ark:- out.tsv"""
    script = f"'{ROOT}/recipes/results/local/kaldi_ivectors.sh'"
    theirs = f"{script} train fit out; {script} extract fit out out.fit.ark; {script} extract test out out.test.ark"
    bench.compare(
        "Audio to scores: train on 45 min, score 22 min, 256 components",
        ours,
        {"Kaldi, to i-vectors": theirs},
    )


def identification(bench: Bench) -> None:
    inputs.make_audio(bench)
    bench.run(
        f"test -e my.model || lrtools train '{bench.corpus or ROOT / 'recipes/demo/corpus'}' my.model"
    )
    for shape in SHAPES:
        bench.compare(f"`identify`, 3 h as {shape} files", f"lrtools identify my.model {shape}", {})
    loop = "import glob, lrtools; m = lrtools.load_model('my.model'); [m.identify(f) for f in glob.glob('4s/*.wav')]"
    bench.compare(
        "`Model.identify` in a Python loop, 3 h as 4s files", f'python -c "{loop}"', {}, False
    )
    inputs.make_recordings(bench)
    bench.compare("`identify`, one file of 3 h", "lrtools identify my.model 3h.wav", {})
    bench.compare(
        "`identify --segments`, one file of 1 h",
        "lrtools identify --segments my.model 1h/00000.wav",
        {},
    )
    bench.compare(
        "`identify`, one file of 10 s at 16 kHz", "lrtools identify my.model 10s.wav", {}, False
    )


def start(bench: Bench) -> None:
    inputs.make_audio(bench)
    bench.run("awk 'NR % 450 < 2' 4s/wav.scp >tiny.scp")
    bench.run("awk '{print $1, NR % 2}' tiny.scp >tiny.key")
    for line in [
        "lrtools --help",
        "train-svm --help",
        "compute-sdc tiny.scp tiny.ark",
        "train-ubm --num-components 8 tiny.ark tiny.ubm",
        "acc-stats tiny.ubm tiny.ark tiny_stats.ark",
        "estimate-phi tiny.ubm tiny_stats.ark tiny.phi",
        "map-adapt tiny.ubm tiny_stats.ark tiny_vectors.ark",
        "train-svm tiny_vectors.ark tiny.key tiny.svm",
        "score tiny.svm tiny_vectors.ark tiny.tsv",
        "calibrate train --key tiny.key tiny.tsv tiny.cal",
        "calibrate apply tiny.cal tiny.tsv tiny_llrs.tsv",
        "eval-eer tiny_llrs.tsv tiny.key",
    ]:
        name = " ".join(line.split()[: 2 if "help" in line or "calibrate" in line else 1])
        bench.compare(f"`{name}`" + ("" if "help" in line else ", 12 clips"), line, {}, False)


def scale(bench: Bench) -> None:
    """On two cores, with no peer."""

    def row(title: str, line: str) -> None:
        timing = bench.time(line, cores=2)
        bench.add(
            [f"{title}, two cores", f"{timing.seconds:.1f}", f"{timing.megabytes:.0f}", *[""] * 5]
        )

    for name, shape in {"LRE03": (7990, 57344, 12), "LRE09": (30000, 28672, 23)}.items():
        inputs.make_vectors(bench, "large", *shape)
        row(
            "`train-svm` at {}'s size: {:,} × {:,} synthetic, {} languages".format(name, *shape),
            "train-svm large.ark large.key out.svm",
        )
        bench.run("rm large.*")
    inputs.make_system(bench)
    for copies in (1, 10):
        bench.run(f'for n in $(seq {copies}); do sed "s/^/$n/" 30s/wav.scp; done >many.scp')
        row(f"`compute-sdc`, {3 * copies} h", "compute-sdc many.scp many_feats.scp")
        row(
            f"`train-ubm`, 128 components, {3 * copies} h",
            "train-ubm --num-components 128 many_feats.scp out.ubm",
        )
        row(
            f"`acc-stats | map-adapt | score`, {3 * copies} h",
            "acc-stats --second-order final.ubm many_feats.scp ark:- | map-adapt --kernel gumi final.ubm ark:- ark:- | score final.svm ark:- out.tsv",
        )
    bench.run("rm many_feats.*")


def million(bench: Bench) -> None:
    inputs.make_audio(bench)
    for count in (100_000, 1_000_000):
        bench.run(
            f"""rm -rf small; mkdir small; cp 4s/wav.scp small
            awk 'BEGIN {{ for (n = 0; n < {count}; n++) printf "s%07d u%05d %.2f %.2f\\n", n, n % 2700, n % 390 / 100, n % 390 / 100 + 0.05 }}' >small/segments
            awk '{{print $1, "l" NR % 12}}' small/segments >small/utt2lang"""
        )
        for title, line in {
            "`validate-data` and `split-data`": "lrtools validate-data small; lrtools split-data small 100 out",
            "`compute-sdc --no-vad`": "compute-sdc --no-vad small out.scp",
        }.items():
            bench.compare(f"{title}, {count:,} utterances of 50 ms", line, {}, False)


GROUPS = [
    features,
    statistics,
    ubm,
    vectors,
    transform,
    scores,
    chain,
    identification,
    start,
    scale,
    million,
]
