import numpy as np
import pytest

from earmark.calibration import gaussian_threshold
from earmark.speakers.back_end import Scores
from earmark.speakers.decision import Correction, FittedPolicy
from earmark.speakers.lift import LiftRule


def lift(gmm_score, others):
    rule = LiftRule(0, {"wide": np.array([0.5, 0, 0, 0])})
    candidate = Scores(2 + 0.5 * gmm_score, 2, gmm_score, 0, 0)
    return rule.correct(candidate, Scores(*np.array([others] * 5)), "wide").margin


def test_the_lift_is_what_the_gallery_shares_or_cannot_vouch_for():
    assert lift(6, [0.2] * 24) == 0
    assert lift(6, [3] * 25) == pytest.approx(3 - 0.3 - 0.2)
    assert lift(6, []) == pytest.approx(0.5 * 6 - 0.4)
    assert lift(-1, []) == 0


def test_the_threshold_is_where_the_corrected_llr_meets_the_rate():
    correction = Correction(lift=1.5)
    assert correction.corrected(correction.threshold(0.03, 4)) == pytest.approx(
        gaussian_threshold(0.03, 4)
    )


def test_the_policy_weighs_the_references_by_their_number():
    own, means, highest = [0.25, 0.25, 0], [1, 0, 0], [0, 10, 0]
    policy = FittedPolicy(np.array([*own, 0, 0, 0, *means, *highest]), [1, 5], [2, 0])

    def lift_by(*llrs):
        references = Scores(*np.array([llrs] * 5, float))
        return policy.correct(Scores(5, 5, 5, 1, 1), references, "wide").lift

    assert lift_by() == 0.5 + 2
    assert lift_by(-1, 1, -3) == pytest.approx(0.5 + 3 / 5 * (-1 + 10 * 0) + 0.5)
    assert lift_by(20) == lift_by(3)
