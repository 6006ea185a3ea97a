"""What all commands share, and every example that their help and the README give."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import click
import pytest
from helpers import ROOT, demo_rows

from lrtools.commands import SUMMARIES, main

# What the examples of --help suppose to exist, beside what earlier examples make
PREPARATIONS = {
    "identify": "cp corpus/deu/m5/* . && mv m5_1.opus call.wav",
    "train-feat-transform": """
        for set in dev eval; do
          cp data/$set/utt2lang $set.utt2lang && compute-sdc data/$set $set.scp
          acc-stats --second-order final.ubm $set.scp ark:- |
            map-adapt --kernel gumi final.ubm ark:- ark:- | score final.svm ark:- $set.tsv
        done""",
    "copy-recipe": "lrtools mock-ldc --segments 2 corpus mock",
}


def leaf_commands():
    for name in SUMMARIES:
        command = main.get_command(click.Context(main), name)
        yield from ((name, leaf) for leaf in getattr(command, "commands", {"": command}).values())


def run_script(script, cwd):
    result = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", script], cwd=cwd, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.fixture
def corpus(tmp_path):
    for row in demo_rows():
        if row["language"] in ("deu", "eng", "fra") and not row["path"].endswith("3.opus"):
            (folder := tmp_path / "corpus" / row["language"] / row["speaker"]).mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(row["path"], folder)


def test_every_example_in_the_help_runs(corpus, tmp_path):
    script = []
    for name, command in leaf_commands():
        assert {"--config", "--num-threads"} <= {
            flag for param in command.params for flag in param.opts
        }
        if name != "extract-embeddings" or find_spec("torch"):
            script += [PREPARATIONS.get(name, ""), command.help.split("Example:\n")[1]]
    assert "accuracy" in run_script("\n".join(script), tmp_path)


def test_the_readmes_walk_through_runs(tmp_path):
    section = (ROOT / "README.md").read_text().split("## Your own languages")[1].split("\n## ")[0]
    (tmp_path / "recipes").symlink_to(ROOT / "recipes")
    printed = run_script("\n".join(re.findall(r"```bash\n(.*?)```", section, re.S)), tmp_path)
    printed += run_script(
        f"python - <<'EOF'\n{re.search(r'```python(.*?)```', section, re.S)[1]}\nEOF", tmp_path
    )
    assert "To expect" in printed and (tmp_path / "report.html").exists()


def test_the_examples_in_the_docs_run(corpus, tmp_path):
    def blocks(page, language):
        return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)

    (tmp_path / "mine.toml").write_text(*blocks("models.md", "toml"))
    (tmp_path / "example.py").write_text(*blocks("models.md", "python"))
    script = "cp corpus/deu/m5/m5_1.opus call.wav; lrtools train --preset mine.toml corpus m; python example.py"
    assert "deu" in run_script("\n".join([*blocks("commands.md", "bash"), script]), tmp_path)


def test_help_loads_no_numpy():
    script = "import sys, click; from lrtools.commands import *\n"
    script += "for name in SUMMARIES: main.get_command(click.Context(main), name)\nprint('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_the_ten_commands_are_installed_under_their_own_names():
    names = "compute-sdc train-ubm acc-stats estimate-phi map-adapt train-feat-transform train-svm score calibrate eval-eer"
    for name in names.split():
        assert f"Usage: {name}" in subprocess.check_output([name, "--help"], text=True)


def test_the_command_line_overrides_a_config_file(cli, system, tmp_path):
    (tmp_path / "a.conf").write_bytes(
        "# mine\r\n--sdc=5-1-3-2  # small\r\n--no_rasta\r\n--cmvn=false\r\n".encode("utf-16")
    )
    cli("compute-sdc --sdc 6-1-3-2 --config a.conf --cmvn=true", system / "data/dev", "f.ark")
    described = cli("info f.ark").stdout
    assert all(line in described for line in ("sdc: 6-1-3-2", "rasta: False", "cmvn: True"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "train-ubm --config a.conf f u",
            "a.conf, line 2: there is no option '--num-iter'; did you mean --num-iters?",
        ),
        ("train-ubm --num-components 0 f u", "--num-components: Expected int >= 1"),
        ("train-svm --cost nan v k s", "--cost"),
        ("compute-sdc --sdc 7-1-3 w f", "give N-d-P-k"),
        ("map-adapt --relevance 4 --phi p u s v", "not both"),
        ("score s v a.conf/scores", "not a folder that you can write in"),
    ],
)
def test_bad_usage_has_status_2(cli, tmp_path, line, message):
    (tmp_path / "a.conf").write_text("--seed=1\n--num-iter=3\n")
    assert message in cli(line, status=2).stderr


def test_the_shell_completes_commands_and_presets():
    def completions(words):
        env = {
            "_LRTOOLS_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        return subprocess.check_output(["lrtools"], env=os.environ | env, text=True).split()

    assert completions("lrtools iden") == ["plain,identify"]
    assert completions("lrtools train --preset be") == ["plain,best"]
