from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import encoder, extremes, large_corpus, steps, systems
from benchmarks.examples import DEMO
from benchmarks.measure import HEADER, Bench, print_row

BY_NAME = {
    group.__name__: group
    for part in (steps, systems, extremes, large_corpus, encoder)
    for group in part.GROUPS
}
Resolved = click.Path(exists=True, resolve_path=True)


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(list(BY_NAME)))
@click.option("--kaldi", type=Resolved, help="The folder of Kaldi's programs.")
@click.option(
    "--corpus", type=Resolved, help="Take the audio from here. By default the SYNTHETIC demo's."
)
@click.option(
    "--work-dir", type=click.Path(resolve_path=True), help="Keep the inputs here for the next run."
)
@click.option("--seed", default=0, help="Another seed gives other inputs.")
def main(
    groups: tuple[str, ...], kaldi: str | None, corpus: str | None, work_dir: str | None, seed: int
) -> None:
    """Time GROUPS (by default all) on one core and on two, and print a Markdown table."""
    click.echo(f"Audio: {corpus or 'the SYNTHETIC demo corpus, repeated'}\n")
    with nullcontext(work_dir) if work_dir else TemporaryDirectory() as work:
        Path(work).mkdir(parents=True, exist_ok=True)
        bench = Bench(Path(work), kaldi, corpus or str(DEMO / "manifest.tsv"), seed)
        print_row(HEADER)
        print_row(["---", "---:", "---:", "---:", "---", "---:", "---:", "---:"])
        for name in groups or BY_NAME:
            BY_NAME[name](bench)


main()
