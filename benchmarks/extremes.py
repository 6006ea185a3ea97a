"""The smallest inputs and the largest, with no peer."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks import examples, inputs
from benchmarks.inputs import HOURS
from benchmarks.measure import HEADER, Bench, Timing, print_row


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


def _time_svm(bench: Bench, title: str, options: str = "") -> tuple[Timing, float]:
    """Add a row for `train-svm` on two cores. Returns its timing and its seconds of CPU time."""
    timing = bench.time(f"train-svm {options} large.ark large.key out.svm; times", cores=2)
    user_and_system = re.findall(r"(\d+)m([\d.]+)s", timing.output.splitlines()[-1])
    cpu_seconds = sum(60 * int(minutes) + float(seconds) for minutes, seconds in user_and_system)
    bench.add_rows(f"{title}, on two cores ({cpu_seconds:.0f} s of CPU time)", [timing], {})
    return timing, cpu_seconds


@contextmanager
def _large_table(bench: Bench, count: int, dimension: int, languages: int) -> Iterator[str]:
    """Synthetic vectors in `large.ark`, for as long as the block lasts. Gives their description."""
    inputs.make_vectors(bench, "large", count, dimension, languages)
    try:
        yield f"{count:,} × {dimension:,} synthetic, {languages} languages"
    finally:
        bench.run("rm large.*")


def scale(bench: Bench) -> None:
    """The sizes of LRE03 and LRE09."""
    with _large_table(bench, 7990, 57344, 12) as size:
        _time_svm(bench, f"`train-svm`, {size}")
    with _large_table(bench, 30000, 28672, 23) as size:
        default, default_cpu = _time_svm(bench, f"`train-svm`, {size}")
        gram, gram_cpu = _time_svm(bench, "the same with `--solver gram`", "--solver gram")
    shares = f"{default.seconds / gram.seconds:.2f} ({default_cpu / gram_cpu:.2f} in CPU time)"
    print_row([f"the default's share of the time of `gram`: {shares}", *[""] * (len(HEADER) - 1)])


def largest(bench: Bench) -> None:
    """A vector for each 30 seconds of 900 hours. The table takes 12 GB of disk."""
    with _large_table(bench, 108_000, 28672, 107) as size:
        _time_svm(bench, f"`train-svm`, {size}")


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


GROUPS = [start, scale, largest, streaming, million]
