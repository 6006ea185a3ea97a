"""The smallest inputs and the largest, with no peer."""

from benchmarks import examples, inputs
from benchmarks.inputs import HOURS
from benchmarks.measure import Bench


def start(bench: Bench) -> None:
    """The example of every command's help, on a corpus of five minutes."""
    bench.compare("`lrtools --help`", "lrtools --help", cores=[1])
    bench.compare("`train-svm --help`", "train-svm --help", cores=[1])
    bench.run("rm -rf tiny")
    examples.make_corpus(bench.work / "tiny" / "corpus")
    for name, preparation, example in examples.in_order():
        bench.run(f"cd tiny\n{preparation}")
        fresh = "tiny/my-recipe tiny/transform/work tiny/log"  # They would be refused or skipped.
        timing = bench.time(f"cd tiny\n{example}", fresh=fresh)
        bench.add_rows(f"`{name}`, tiny", [timing], {})


def scale(bench: Bench) -> None:
    for name, shape in {"LRE03": (7990, 57344, 12), "LRE09": (30000, 28672, 23)}.items():
        inputs.make_vectors(bench, "large", *shape)
        title = "`train-svm` at {}'s size, {:,} × {:,} synthetic, {} languages, on two cores"
        bench.compare(
            title.format(name, *shape), "train-svm large.ark large.key out.svm", cores=[2]
        )
        bench.run("rm large.*")


def streaming(bench: Bench) -> None:
    inputs.make_system(bench)
    lines = {
        "`compute-sdc`": "compute-sdc many.scp out.scp",
        "`train-ubm`, 128 components": "train-ubm --num-components 128 many_feats.scp out.ubm",
        "`acc-stats`, `map-adapt` and `score` in a pipe": "acc-stats --second-order final.ubm many_feats.scp ark:- | map-adapt --kernel gumi final.ubm ark:- ark:- | score final.svm ark:- out.tsv",
    }
    for title, line in lines.items():
        for copies in (1, 10):
            for source, copy in {"30s/wav.scp": "many.scp", "30s.scp": "many_feats.scp"}.items():
                bench.run(f'for n in $(seq {copies}); do sed "s/^/$n-/" {source}; done >{copy}')
            bench.compare(f"{title}, {HOURS * copies} h", line)


def million(bench: Bench) -> None:
    inputs.make_audio(bench)
    lines = {
        "`validate-data` and `split-data`": "lrtools validate-data small; lrtools split-data small 100 out",
        "`compute-sdc --no-vad`": "compute-sdc --no-vad small out.scp",
    }
    for title, line in lines.items():
        for count in (100_000, 1_000_000):
            bench.run(
                f"""rm -rf small; mkdir small; cp 4s/wav.scp small
                awk 'BEGIN {{ for (n = 0; n < {count}; n++) printf "s%07d u%05d %.2f %.2f\\n", n, n % 2700, n % 390 / 100, n % 390 / 100 + 0.05 }}' >small/segments
                awk '{{print $1, "l" NR % 12}}' small/segments >small/utt2lang"""
            )
            name = f"{title}, {count:,} utterances of 50 ms, on two cores"
            bench.compare(name, f"ulimit -n 64; {line}", cores=[2])


GROUPS = [start, scale, streaming, million]
