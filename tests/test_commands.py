"""What all commands share, and every example that their help and the README give."""

import os
import re
import runpy
import subprocess
import sys
from collections import defaultdict

import pytest
from helpers import ROOT
from whisper_helpers import TINY, is_downloadable

from benchmarks import examples


def run_script(script, cwd):
    result = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", script], cwd=cwd, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.fixture
def corpus(tmp_path):
    examples.make_corpus(tmp_path / "corpus")


def test_every_example_in_the_help_runs(corpus, tmp_path):
    with_download = is_downloadable(TINY)
    script = [line for _, *lines in examples.in_order(with_download) for line in lines]
    assert "accuracy" in run_script("\n".join(script), tmp_path)


def test_an_option_takes_the_same_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for _, command in examples.leaf_commands():
        options = {param.opts[0]: param for param in command.params if param.opts[0][0] == "-"}
        assert {"--config", "--num-threads", "--quiet"} <= options.keys()
        for flag, option in options.items():
            kinds[flag].add(re.sub("file|directory", "path", option.type.name.split()[0]))
    del kinds["--encoder"]  # Any encoder to train with, but only a folder of a model's own weights
    assert not {flag: found for flag, found in kinds.items() if len(found) > 1}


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
    (tmp_path / "example.py").write_text(*blocks("identify.md", "python")[:1])
    script = "cp corpus/deu/m5/m5_1.opus call.wav; lrtools train --preset mine.toml corpus m; python example.py"
    assert "deu" in run_script("\n".join([*blocks("commands.md", "bash"), script]), tmp_path)


def test_the_tutorial_runs(tmp_path):
    (tmp_path / "recipes").symlink_to(ROOT / "recipes")
    blocks = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    assert re.search(
        r"m5_1.opus +fra .*m5_1.opus +fra ", run_script("".join(blocks), tmp_path), re.S
    )


def test_the_reference_is_that_of_todays_commands():
    page = runpy.run_path(ROOT / "docs/make_reference.py")["page"]()
    assert page == (ROOT / "docs/reference.md").read_text(), "run docs/make_reference.py"


def test_every_link_in_the_docs_leads_somewhere():
    def anchors(path):
        titles = re.findall(r"(?m)^#+ (.*)", path.read_text())
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken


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
