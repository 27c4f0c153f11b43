import numpy as np
import pytest

from earmark.speakers.lift import lifts
from earmark.speakers.scorer import Scores


def lift_of_last(mixture_scores, n_references):
    screen_llrs = np.append(np.full(len(mixture_scores) - 1, -5), 2)
    scores = Scores(
        screen_llrs + 0.5 * np.array(mixture_scores), screen_llrs, np.array(mixture_scores)
    )
    return lifts(scores, n_references, 0.5)[-1]


def test_a_voice_that_stands_out_from_its_gallery_has_no_lift():
    assert lift_of_last([0.2] * 24 + [6], 25) == 0


def test_scores_that_the_whole_gallery_shares_are_a_lift_even_for_one_outside_the_references():
    assert lift_of_last([3] * 25 + [6], 25) == pytest.approx(3 - 0.3 - 0.2)


def test_alone_in_a_gallery_the_mixture_adds_little():
    assert lift_of_last([6], 1) == pytest.approx(0.5 * 6 - 0.4)
    assert lift_of_last([-1], 1) == 0
