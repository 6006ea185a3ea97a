import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputDir
from lrtools.commands.options import allow_commands_option, seed_option, skip_bad_option


@click.command("prepare-data", cls=Command)
@click.argument("corpus", type=InputPath)
@click.argument("data_dir", type=OutputDir)
@click.option(
    "--piece-seconds",
    type=click.FloatRange(min=1),
    metavar="S",
    help="Cut longer recordings into equal pieces of at most this length.",
)
@seed_option
@skip_bad_option
@allow_commands_option
def command(
    corpus: str,
    data_dir: str,
    piece_seconds: float | None,
    seed: int,
    skip_bad: bool,
    allow_commands: bool,
) -> None:
    """Write CORPUS as the Kaldi data directory DATA_DIR, with train/, dev/ and eval/ below it.

    CORPUS is a folder with a sub-folder per language, a manifest (CSV, TSV or JSON lines), a Kaldi
    data directory, an AudioFolder, Common Voice, FLEURS, VoxLingua107 or CommonLanguage. Its own
    splits are kept. If it has none, it is split 60/20/20, with each speaker and recording in one
    split. Only lists that lrtools wrote are replaced.

    \b
    Example:
      lrtools prepare-data corpus/ data
    """
    from lrtools.stages.data.prepare import prepare_data

    click.echo(prepare_data(corpus, data_dir, seed, skip_bad, allow_commands, piece_seconds))
