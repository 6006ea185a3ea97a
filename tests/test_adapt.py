"""`adapt`: its mathematics on planted data, and the whole of it on the demo corpus."""

import json

import numpy as np
import pytest
from helpers import DEMO, ROOT, demo_rows, random_gmm, write_manifest

import lrtools
from lrtools.adaptation.correction import Correction, learn_correction
from lrtools.adaptation.examples import Examples
from lrtools.adaptation.options import AdaptationOptions
from lrtools.adaptation.outcome import format_outcome
from lrtools.adaptation.rebuild import corrected, duration_gains, gains_at
from lrtools.adaptation.ridge import Ridge
from lrtools.adaptation.run import adapt_model
from lrtools.answers.model import ModelContents, read_contents, write_contents
from lrtools.errors import LrtoolsError
from lrtools.formats.record import Record
from lrtools.scores.calibration.llr import log_softmax
from lrtools.scores.calibration.model import Calibration
from lrtools.scores.linear import LinearClassifier
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.front_end import FrontEndSettings
from lrtools.settings.pooling import MomentSettings, SupervectorSettings
from lrtools.subsystem.frames import EncoderSource, frame_source
from lrtools.subsystem.pooling import MomentPooling
from lrtools.subsystem.stand_ins import make_stand_ins
from lrtools.subsystem.trained import PooledSubsystem, TransformedSubsystem
from lrtools.transform.model import FeatureTransform, TransformedSystem

NUM_OLD, DIMENSION = 12, 100


class Planted:
    """Gaussian languages, and the ideal model of the first NUM_OLD of them."""

    def __init__(self, rng):
        self.rng = rng
        self.means = 0.35 * rng.standard_normal((NUM_OLD + 1, DIMENSION))
        self.old = self.means[:NUM_OLD].copy()
        vectors, labels = self.draw(range(NUM_OLD), 40)
        self.stand_ins = make_stand_ins({0: vectors}, labels.astype(str), 0)

    def draw(self, classes, count):
        labels = np.repeat(classes, count)
        noise = self.rng.standard_normal((len(labels), DIMENSION))
        return (self.means[labels] + noise).astype(np.float32), labels

    def before(self, vectors):
        values = vectors @ self.old.T - 0.5 * np.sum(self.old**2, axis=1)
        return values - values.mean(axis=1, keepdims=True)

    def learn(self, classes, stand_ins=None):
        vectors, labels = self.draw(classes, 20)
        ones, folds = np.ones(len(labels)), np.arange(len(labels)) % 5
        examples = Examples({0: vectors}, self.before(vectors), ones, labels, folds, ones > 0)
        return learn_correction(examples, stand_ins, 0)

    def accuracies(self, correction, classes):
        """Before, after, and what the corrected model states."""
        vectors, labels = self.draw(classes, 500)
        before = self.before(vectors)
        after = apply(correction, before, {0: vectors}, 1)
        right = [np.mean(values.argmax(axis=1) == labels) for values in (before, after)]
        return *right, np.exp(log_softmax(after).max(axis=1)).mean()


def apply(correction, old, vectors, gains):
    """The formula of a correction, written out."""
    padded = np.pad(old, [(0, 0), (0, len(correction.offsets) - old.shape[1])])
    added = sum(vectors[number] @ own.T for number, own in correction.weights.items())
    added = gains * (added + correction.offsets)
    return correction.trust * padded + old @ correction.profiles.T + added


@pytest.fixture
def planted(rng):
    return Planted(rng)


def test_held_out_ridge_scores_are_those_of_fits_without_the_fold(rng):
    vectors, targets = rng.standard_normal((30, 8), np.float32), rng.standard_normal((30, 2))
    weights, folds = rng.uniform(0.5, 2, 30), np.arange(30) % 3
    held_out = Ridge(vectors, targets, weights).held_out(folds)
    inputs, seen = np.c_[vectors, np.ones(30)], folds != 1
    weighted = inputs[seen].T * weights[seen]
    solution = np.linalg.solve(weighted @ inputs[seen] + 0.3 * np.eye(9), weighted @ targets[seen])
    assert held_out[~seen] == pytest.approx(inputs[~seen] @ solution, abs=1e-3)


def test_stand_ins_have_the_languages_means_but_are_no_clip(rng):
    means = 3 * rng.standard_normal((2, 2000))
    vectors = (np.repeat(means, 100, axis=0) + rng.standard_normal((200, 2000))).astype(np.float32)
    stand_ins = make_stand_ins({0: vectors}, ["a"] * 100 + ["b"] * 100, 0)
    made_up, real = stand_ins.standard_vectors(), stand_ins.standardise(vectors)
    along = real[:100].mean(axis=0)
    assert np.abs(made_up @ along).mean() == pytest.approx(along @ along, rel=0.25)
    differences = real - np.repeat([along, -along], 100, axis=0)
    assert np.abs(np.corrcoef(made_up, differences)[:200, 200:]).max() < 0.3


def test_stand_ins_score_as_real_clips_do_where_values_are_sparse(planted, rng):
    def draw(classes, count):
        """As in a supervector, a rare component is 0 except in the odd clip that reaches it."""
        vectors, labels = planted.draw(classes, count)
        is_reached = rng.random((len(labels), 300)) < 0.01
        return np.hstack([vectors, is_reached], dtype=np.float32), labels

    vectors, labels = draw(range(NUM_OLD), 40)
    stand_ins = make_stand_ins({0: vectors}, labels.astype(str), 0)
    made_up = stand_ins.standard_vectors()
    new, old = (stand_ins.standardise(draw(one, 40)[0]) for one in ([NUM_OLD], range(NUM_OLD)))
    is_new = np.arange(len(new) + len(made_up)) < len(new)
    ridge = Ridge(np.vstack([new, made_up]), 1.0 * is_new[:, None], np.ones(len(is_new)))
    # On a scale from 0 to 1, for the old languages and for the new one
    assert np.mean(old @ ridge.weights.T) == pytest.approx(
        np.mean(made_up @ ridge.weights.T), abs=0.1
    )


def test_twenty_clips_add_a_language_and_the_others_stay(planted):
    correction = planted.learn([NUM_OLD], planted.stand_ins)
    before, after, stated = planted.accuracies(correction, range(NUM_OLD))
    assert after > before - 0.02 and stated == pytest.approx(after, abs=0.05)
    assert planted.accuracies(correction, [NUM_OLD])[1] > 0.7


def test_without_stand_ins_the_others_stay_too(planted):
    before, after, _ = planted.accuracies(planted.learn([NUM_OLD]), range(NUM_OLD))
    assert after > before - 0.025


def test_a_changed_channel_is_learnt_and_does_not_drown_absent_languages(planted, rng):
    planted.means = 0.6 * planted.means + 0.25 * rng.standard_normal(planted.means.shape)
    planted.means += 0.5 * rng.standard_normal(DIMENSION)  # What all languages share on it
    correction = planted.learn(range(8))
    before, after, stated = planted.accuracies(correction, range(8))
    assert after > before + 0.15 and stated == pytest.approx(after, abs=0.12)
    before, after, _ = planted.accuracies(correction, range(8, NUM_OLD))
    assert after > before - 0.05


def test_an_ideal_model_is_mostly_left_alone_and_never_spoilt(planted):
    corpora = [[3], [3, 4], [0, 5], [1, 2, 6], range(6), range(NUM_OLD)]
    kept = [one for classes in corpora if (one := planted.learn(classes, planted.stand_ins))]
    assert len(kept) <= 2
    for correction in kept:
        before, after, _ = planted.accuracies(correction, range(NUM_OLD))
        assert after > before - 0.01


@pytest.mark.parametrize("new_languages", [[], ["bb", "a"]])
@pytest.mark.parametrize("has_matrices", [False, True])
def test_the_stored_model_computes_the_correction(rng, new_languages, has_matrices):
    old, normal = ("b", "c", "other"), rng.standard_normal

    def subsystem(count):
        own = [
            LinearClassifier(old, normal((3, 4)).astype(np.float16), normal(3))
            for _ in range(count)
        ]
        source = EncoderSource(EncoderSettings())
        return PooledSubsystem("x", source, MomentPooling(MomentSettings()), tuple(own))

    def run(model):
        scores = [
            classifier.score(vectors[number])
            for number, one in enumerate(model.subsystems)
            for classifier in one.classifiers
        ]
        scores = np.stack(scores, axis=1)
        return scores, model.calibration.log_likelihoods(scores, seconds)

    matrices = normal((2, 9, 3)) if has_matrices else None
    calibration = Calibration(
        old, rng.random((2, 3)), normal((2, 3)), matrices, (), np.array([1.0, 4]), 5.0, 0.5
    )
    model = ModelContents((subsystem(2), subsystem(1)), calibration, 16000, "energy")
    vectors, seconds = {0: normal((6, 4)), 1: normal((6, 4))}, np.geomspace(0.3, 40, 6)
    classes = [*old, *new_languages]
    profiles = normal((len(classes), 3)) * (np.arange(len(classes)) >= 3)[:, None]
    profiles -= profiles.mean(axis=1, keepdims=True)
    weights = {number: normal((len(classes), 4)) for number in vectors}
    correction = Correction(None, 0.7, profiles, weights, normal(len(classes)), None)

    scores, before = run(model)
    gains = duration_gains(calibration, scores, seconds)
    adapted = corrected(model, new_languages, correction, gains)
    before -= before.mean(axis=1, keepdims=True)
    wanted = apply(correction, before, vectors, gains_at(gains, seconds)[:, None])
    columns = [adapted.classes.index(name) for name in classes]
    assert log_softmax(run(adapted)[1][:, columns]) == pytest.approx(log_softmax(wanted), abs=1e-4)


def rows_of(*languages, split=None, folder=DEMO):
    return [row for row in demo_rows(split, folder) if row["language"] in languages]


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapt")
    write_manifest(folder / "old.tsv", rows_of("deu", "eng", "fra", split="train"))
    (folder / "small.toml").write_text(
        'changed-pieces = 5\n[[subsystem]]\nname = "small"\nubm = { num-components = 32 }\n'
    )
    lrtools.train(folder / "old.tsv", folder / "old.model", preset=folder / "small.toml")
    return folder / "old.model"


@pytest.fixture
def adapt(tmp_path):
    def run(model, rows, name="new.model", **options):
        write_manifest(tmp_path / "corpus.tsv", rows)
        paths = str(model), str(tmp_path / "corpus.tsv"), str(tmp_path / name)
        return adapt_model(*paths, AdaptationOptions(**options)).outcome

    return run


def share_right(path, *languages):
    model, rows = lrtools.load_model(path), rows_of(*languages, split="eval")
    return np.mean([model.identify(row["path"]).language == row["language"] for row in rows])


def test_languages_are_added_one_after_the_other(small_model, adapt, cli, tmp_path):
    unreadable = rows_of("tur", split="eval")[0] | {"path": __file__}
    write_manifest(tmp_path / "tur.tsv", [*rows_of("tur", split="train"), unreadable])
    outcome = json.loads(cli("adapt --json", small_model, "tur.tsv", "one.model").stdout)
    assert outcome["added"] == ["tur"] and outcome["languages"]["tur"]["clips"] == 36

    rows = rows_of("rus", split="train") + rows_of("deu", split="dev")
    assert "Added rus" in format_outcome(adapt(tmp_path / "one.model", rows, "two.model"))
    two = read_contents(tmp_path / "two.model")
    assert two.languages == ("deu", "eng", "fra", "rus", "tur")
    assert "accuracy" not in two.expected and "adapted" in two.expected["unknown"]
    assert len(two.recordings.digests) == 108 + 36 + 36 + 15
    assert share_right(tmp_path / "two.model", "rus", "tur") > 0.6
    old = "deu", "eng", "fra"
    assert share_right(tmp_path / "two.model", *old) > share_right(small_model, *old) - 0.1


def test_the_folder_of_the_corpus_does_not_change_the_result(small_model, adapt, tmp_path):
    outcomes = []
    for folder in (tmp_path / "here", tmp_path / "there"):
        folder.symlink_to(DEMO)
        outcomes.append(adapt(small_model, rows_of("tur", split="dev", folder=folder)))
    assert outcomes[0] == outcomes[1]


def test_its_own_training_clips_leave_a_model_as_it_is(small_model, adapt, tmp_path):
    outcome = adapt(small_model, rows_of("deu", "eng", split="train"))
    assert "copy" in format_outcome(outcome)
    assert read_contents(tmp_path / "new.model").expected == read_contents(small_model).expected


def test_another_code_for_a_known_language_adds_none(small_model, adapt):
    outcome = adapt(small_model, [row | {"language": "de"} for row in rows_of("deu", split="dev")])
    assert not outcome["added"] and list(outcome["languages"]) == ["deu"]


def test_a_model_of_the_first_release_takes_a_language(adapt, tmp_path):
    released = ROOT / "tests/released/1/model"
    adapt(released, [row | {"language": "new"} for row in rows_of("rus", split="dev")])
    answer = lrtools.load_model(tmp_path / "new.model").identify(demo_rows()[0]["path"])
    assert set(answer.probabilities) == {*read_contents(released).classes, "new"}


def test_a_transformed_system_takes_only_its_own_languages(adapt, rng, tmp_path):
    source, languages = frame_source(FrontEndSettings()), ("deu", "eng")
    dimension = source.settings.dimension
    classifier = LinearClassifier(
        languages, rng.standard_normal((2, 2 * dimension)), np.r_[50, 0.0]
    )
    transforms = (FeatureTransform(np.zeros((2, dimension), np.float32), 0, 0.01),) * 2
    system = TransformedSystem(SupervectorSettings(), transforms, classifier)
    subsystem = TransformedSubsystem("x", source, random_gmm(rng, 2, dimension), system)
    calibration = Calibration(languages, np.ones((1, 1)), np.zeros((1, 2)))
    model = ModelContents((subsystem,), calibration, 8000, "energy")
    write_contents(tmp_path / "old.model", model, Record("pack-model"))
    with pytest.raises(LrtoolsError, match=r"cannot take a new language \(tur\)"):
        adapt(tmp_path / "old.model", rows_of("tur"))
    outcome = adapt(tmp_path / "old.model", rows_of(*languages, split="dev"))
    assert outcome["adapted"] == list(languages)  # It learns to doubt these random scores.
    assert read_contents(tmp_path / "new.model").calibration.scales[0, 0] < 0.5


def test_bad_requests_get_a_message_and_write_nothing(small_model, adapt, tmp_path):
    rows = rows_of("tur", split="dev")
    with pytest.raises(LrtoolsError, match="fewer than 5 clips with speech for tur"):
        adapt(small_model, rows[:3])
    with pytest.raises(LrtoolsError, match="no clips outside its eval split"):
        adapt(small_model, rows_of("tur", split="eval"))
    with pytest.raises(LrtoolsError, match="--skip-bad"):
        adapt(small_model, [*rows, rows[0] | {"path": __file__}])
    assert not (tmp_path / "new.model").exists()
    before = small_model.read_bytes()
    with pytest.raises(LrtoolsError, match=r"old\.model"):
        adapt(small_model, rows, small_model)
    assert small_model.read_bytes() == before
