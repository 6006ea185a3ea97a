"""Whole systems, through each interface: commands, a recipe, and Python."""

from benchmarks import inputs
from benchmarks.inputs import ROOT, SHAPES
from benchmarks.measure import Bench

KALDI = f"'{ROOT}/recipes/results/local/kaldi_ivectors.sh'"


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
    theirs = f"{KALDI} train fit out; {KALDI} extract fit out out.fit.ark; {KALDI} extract test out out.test.ark"
    title = "Audio to scores: train on 1 h, score 30 min, 256 components"
    bench.compare(title, ours, {"Kaldi, to i-vectors": theirs})


def training(bench: Bench) -> None:
    bench.compare("`train`, the corpus", f"lrtools train --preset fast '{bench.corpus}' my.model")
    bench.compare("`evaluate`, the corpus", f"lrtools evaluate my.model '{bench.corpus}'")
    recipe = f"'{ROOT}/recipes/demo/run.sh' --corpus '{bench.corpus}' --work-dir out"
    bench.compare("The demo recipe, the corpus", recipe)


def identification(bench: Bench) -> None:
    inputs.make_audio(bench)
    inputs.make_recordings(bench)
    bench.run(f"test -e my.model || lrtools train --preset fast '{bench.corpus}' my.model")
    for shape in SHAPES:
        bench.compare(f"`identify`, {shape} files", f"lrtools identify my.model {shape}")
    bench.compare("`identify`, all in one file", "lrtools identify my.model all.wav")
    bench.compare(
        "`identify --segments`, one file of 1 h",
        "lrtools identify --segments my.model 1h/00000.wav",
    )
    bench.compare("`identify`, one file of 10 s at 16 kHz", "lrtools identify my.model 10s.wav")
    loop = "import glob, lrtools; m = lrtools.load_model('my.model'); [m.identify(f) for f in glob.glob('4s/*.wav')]"
    bench.compare("`Model.identify` in a Python loop, 4s files", f'python -c "{loop}"', cores=[1])


GROUPS = [chain, training, identification]
