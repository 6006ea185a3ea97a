"""The command line. A command's module is imported only when that command runs."""

from importlib import import_module

import click
from click.shell_completion import CompletionItem

from lrtools import __version__

# Each command is `command` in the module of its name. The summaries here let `--help` import none.
SECTIONS = {
    "From audio to an answer": {
        "train": "Train a model on a corpus, and say what error to expect.",
        "adapt": "Fit a model to a few more clips, or add a language.",
        "identify": "Say which language is spoken in audio files.",
        "evaluate": "Measure a model on a labelled corpus.",
    },
    "One stage at a time": {
        "prepare-data": "Turn a corpus into Kaldi data directories.",
        "compute-sdc": "Compute cepstra and shifted deltas of the speech frames.",
        "train-ubm": "Train the universal background model.",
        "acc-stats": "Accumulate each utterance's statistics.",
        "estimate-phi": "Estimate the data-dependent relevance factor.",
        "map-adapt": "Turn statistics into supervectors.",
        "train-svm": "Train one SVM per language.",
        "score": "Score vectors with SVMs or a Gaussian back end.",
        "train-feat-transform": "Train a discriminative feature transform per language.",
        "score-transformed": "Score features with each language's transform and SVM.",
        "calibrate": "Calibrate and fuse scores into detection log-likelihood ratios.",
        "eval-eer": "Measure EER, Cavg, Cllr and accuracy.",
        "results-table": "Put several systems' figures in one table, and draw DET curves.",
        "pack-model": "Join the files of a trained system into one model.",
    },
    "Other vectors and classifiers": {
        "augment-data": "Copy audio at another speed, with noise, or through a room or codec.",
        "train-ivector": "Train an i-vector extractor.",
        "extract-ivectors": "Turn statistics into i-vectors.",
        "extract-embeddings": "Turn audio into vectors with a pretrained encoder.",
        "train-gaussian": "Train a Gaussian back end on any vectors.",
    },
    "Files": {
        "info": "Describe a model, table or score file.",
        "copy-table": "Copy a Kaldi table into another form.",
        "copy-ubm": "Convert a UBM to or from Kaldi's DiagGmm.",
        "validate-data": "Check a data directory.",
        "split-data": "Split a data directory into shards of equal duration.",
        "subset-data": "Copy part of a data directory.",
        "combine-data": "Join data directories.",
    },
    "Recipes and clusters": {
        "copy-recipe": "Copy a recipe, with its steps and settings, into a folder.",
        "prepare-lre03": "Turn CallFriend and LDC2006S31 into data directories.",
        "prepare-lre09": "Turn LDC2014S06 and your corpora into data directories.",
        "mock-ldc": "Make small mock versions of the LDC discs from any corpus.",
        "nist-trials": "Write LLRs as NIST's trial list.",
        "run": "Run an array of jobs, on this machine or on Slurm.",
    },
    "What the recipes' steps call": {
        "step": "Run the jobs of a step that are not up to date.",
        "acc-ubm": "Do the UBM's E step on one shard.",
        "update-ubm": "Sum the outputs of acc-ubm, and do the M step.",
        "acc-phi": "Accumulate one shard's sums for the relevance factor.",
        "update-phi": "Sum the outputs of acc-phi, and estimate the next Φ.",
        "acc-ivector": "Do the i-vector extractor's E step on one shard.",
        "update-ivector": "Sum the outputs of acc-ivector, and do the M step.",
        "init-gaussian": "Find the languages' means, for a Gaussian back end in shards.",
        "acc-gaussian": "Sum one shard's scatter around the languages' means.",
        "update-gaussian": "Sum the outputs of acc-gaussian, and write the back end.",
        "join-shards": "Join the shards of an scp or of a score table.",
    },
}
SUMMARIES = {name: text for section in SECTIONS.values() for name, text in section.items()}
PLUMBING = {"cores", "job", "lock", "setting"}  # Only scripts call these, so they are not listed.


def module_of(name: str) -> str:
    return f"{__name__}.{name.replace('-', '_')}"


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in SUMMARIES and name not in PLUMBING:
            return None
        return import_module(module_of(name)).command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, summaries in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:20}", text) for name, text in summaries.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [name for name in SUMMARIES if name.startswith(incomplete)]
        commands = [CompletionItem(name, help=SUMMARIES[name]) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="lrtools")
def main() -> None:
    """Spoken language recognition. `lrtools COMMAND --help` explains a command.

    \b
    Example:
      lrtools identify world call.wav
      lrtools train corpus/ my.model
    """
