import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from app.metrics.codebooks import NO_ANSWER, ClassSets, SingleClasses
from app.metrics.forgetting import Column, answers_by_column, matrix, score_ends
from app.metrics.intervals import Sample, score, score_tallies, wilson
from app.metrics.trend import learning_curve, trend
from cl_engine.evaluation.matrix import backward_transfer, forgetting

ONE = SingleClasses({})


def answered(rng, truth, skill):
    """Right with the probability `skill`, and otherwise a guess."""
    return np.where(rng.random(len(truth)) < skill, truth, rng.integers(1, truth.max() + 1, len(truth)))


def f1(truth, answers, weights=None):
    return f1_score(truth, answers, labels=np.unique(truth), average="macro", sample_weight=weights)


def plain(truth, answers):
    return Sample(truth, answers, np.ones(len(truth)))


def matrix_rows(truth, period_of, answers):
    """`answers` has those of each period's last model. Returns each row with its forgetting and BWT."""
    members = [np.flatnonzero(period_of == each) for each in range(len(answers))]
    columns = [Column(ONE, ids, truth[ids], np.ones(len(ids))) for ids in members]

    def answers_of(version, case_ids):
        return answers[version][case_ids]

    score_ends(columns, range(len(answers) - 1), answers_of)
    found = matrix(columns, answers_by_column(columns, -1, answers_of))
    return list(zip(found.rows, found.retained, strict=True))


@pytest.mark.parametrize("weights", [[1.0], [1, 1, 10 / 3, 20]])
def test_scores_with_and_without_each_case_are_scikit_learns(weights):
    rng = np.random.default_rng(0)
    truth, group = rng.integers(1, 9, 40), rng.integers(0, 2, 40)  # So that some classes have one case, or none.
    sample = Sample(truth, answered(rng, truth, 0.5), rng.choice(weights, 40))
    scores = score(ONE, sample, group, 2)
    assert scores.f1 == pytest.approx([f1(*sample.part(group == each)) for each in (0, 1)])
    others = [(group == group[case]) & (np.arange(40) != case) for case in range(40)]
    assert scores.left_out == pytest.approx([f1(*sample.part(each)) for each in others])


def test_scores_of_sets_of_classes_with_and_without_each_case_are_scikit_learns():
    rng, codebook = np.random.default_rng(0), ClassSets({id: id for id in range(1, 7)})
    truth = rng.random((40, 6)) < [0.5, 0.3, 0.1, 0.05, 0.03, 0]
    answers = truth ^ (rng.random(truth.shape) < 0.15)
    codes = (np.array([codebook.code(np.flatnonzero(row) + 1) for row in each]) for each in (truth, answers))
    scores = score(codebook, plain(*codes), np.zeros(40, int), 1)

    def f1_without(case):
        own, said = (each[np.arange(40) != case] for each in (truth, answers))
        return f1_score(own, said, labels=np.flatnonzero(own.any(axis=0)), average="macro")

    assert [*scores.f1, *scores.left_out] == pytest.approx([f1_without(case) for case in range(-1, 40)])


def test_labels_that_are_all_none_have_no_score_and_no_trend():
    codebook = ClassSets({})
    none = np.full(100, codebook.code([]))
    assert score_tallies(codebook, [plain(none, none)]).intervals() == [None]
    assert (trend(codebook, plain(none, none)), learning_curve(codebook, plain(none, none))) == (None, [])


def test_tallying_like_cases_changes_no_score_or_variance():
    rng = np.random.default_rng(4)
    truth, group = rng.integers(1, 12, 300), rng.integers(0, 3, 300)
    sample = Sample(truth, answered(rng, truth, 0.5), rng.choice([1.0, 1, 1, 10], 300))
    singly = score(ONE, sample, group, 3)
    tallied = score_tallies(ONE, [sample.part(group == each) for each in range(3)])
    assert (tallied.f1.tolist(), tallied.intervals()) == (singly.f1.tolist(), singly.intervals())
    assert tallied.variances() == pytest.approx(singly.variances())


def test_a_group_that_is_empty_or_lacks_an_answer_has_no_score():
    scores = score(ONE, plain(np.array([1, 2, 1, 2]), np.array([1, NO_ANSWER, 1, 2])), np.array([0, 0, 2, 2]), 3)
    assert [scores.value(group) for group in range(3)] == [None, None, 1]
    assert scores.intervals() == [None, None, wilson(1, 2)]


@pytest.mark.parametrize(("hits", "size"), [(0, 5), (7, 20), (1000, 1000)])
def test_the_interval_of_a_share_is_scipys(hits, size):
    expected = binomtest(hits, size).proportion_ci(method="wilson")
    assert wilson(hits / size, size) == pytest.approx(tuple(expected), abs=1e-4)


def test_a_perfect_score_that_rests_on_three_cases_of_a_class_is_not_taken_for_certain():
    truth = np.array([1] * 97 + [2] * 3)
    [(low, high)] = score(ONE, plain(truth, truth), np.zeros(100, int), 1).intervals()
    assert low < 0.8 < high == 1


@pytest.mark.parametrize(
    ("shares", "size"), [([0.5, 0.5], 30), ([0.9, 0.1], 100), ([0.4, 0.2, 0.15, 0.1, 0.05, 0.05, 0.03, 0.02], 200)]
)
def test_the_interval_covers_the_true_f1_about_19_times_in_20(shares, size):
    rng, samples = np.random.default_rng(0), 1000
    truth = rng.choice(len(shares), samples * size, p=shares) + 1
    answers = answered(rng, truth, 0.7)
    true = f1(truth, answers)
    intervals = score(ONE, plain(truth, answers), np.repeat(np.arange(samples), size), samples).intervals()
    assert 0.92 <= np.mean([low <= true <= high for low, high in intervals]) <= 0.99


def test_with_the_easy_cases_audited_the_weighted_interval_covers_the_f1_of_all():
    rng, samples, size = np.random.default_rng(0), 500, 400
    truth, is_easy = rng.integers(1, 3, samples * size), rng.random(samples * size) < 0.6
    everything = Sample(truth, answered(rng, truth, np.where(is_easy, 0.9, 0.3)), np.where(is_easy, 10.0, 1))
    reviewed, true = rng.random(len(truth)) < 1 / everything.weights, f1(*everything[:2])
    sample, group = everything.part(reviewed), np.repeat(np.arange(samples), size)[reviewed]
    weighted, unweighted = (score(ONE, each, group, samples).intervals() for each in (sample, plain(*sample[:2])))
    assert np.mean([low <= true <= high for low, high in weighted]) >= 0.93
    assert np.mean([low <= true <= high for low, high in unweighted]) < 0.2


def test_forgetting_and_bwt_over_time_are_those_of_the_matrix_so_far():
    rng = np.random.default_rng(1)
    truth, period_of = rng.integers(1, 4, 200), rng.choice([0, 1, 3, 4], 200)  # One period holds nothing out.
    rows = list(matrix_rows(truth, period_of, [answered(rng, truth, 0.6) for _ in range(5)]))
    cells = [row for row, _ in rows]
    assert cells[4][2] is None
    for end, (_, retained) in enumerate(rows, start=1):
        assert (retained.forgetting, retained.bwt) == pytest.approx(
            (forgetting(cells[:end]), backward_transfer(cells[:end]))
        )


def test_noise_is_seldom_read_as_forgetting_and_a_real_loss_mostly_is():
    rng = np.random.default_rng(2)

    def alarms(last_skill):
        for _ in range(200):
            truth = rng.integers(1, 3, 240)
            rows = [answered(rng, truth, skill) for skill in (0.7, 0.7, 0.7, last_skill)]
            *_, (_, retained) = matrix_rows(truth, np.arange(240) % 4, rows)
            yield retained.bwt_interval[1] < 0

    assert np.mean(list(alarms(0.7))) < 0.06
    assert np.mean(list(alarms(0.4))) > 0.8


@pytest.mark.parametrize(("skills", "verdict"), [((0.5, 0.8), "better"), ((0.7, 0.7), "steady"), ((0.8, 0.5), "worse")])
def test_the_trend_compares_the_latest_labels_with_those_before(skills, verdict):
    rng = np.random.default_rng(3)
    truth = rng.integers(1, 4, 1200)
    answers = answered(rng, truth, np.repeat(skills, 600))
    found = trend(ONE, plain(truth, answers))
    assert (found.verdict, found.labels) == (verdict, 600)
    assert (found.earlier_f1, found.f1) == pytest.approx(
        (f1(truth[:600], answers[:600]), f1(truth[600:], answers[600:]))
    )
    last = learning_curve(ONE, plain(truth, answers))[-1]
    assert (last.through, last.f1) == pytest.approx((1200, f1(truth[1100:], answers[1100:])))
    assert trend(ONE, plain(truth[:79], answers[:79])) is None
