import numpy as np
import pytest

from earmark.training.speakers.fusion import fit_fusions, llrs_of
from earmark.training.speakers.trials import ScoredGroup


def group(rng, lift):
    """The GMM's score is as telling as the PLDA's, but for a lift that everyone shares."""
    is_target = np.equal.outer(np.arange(400) % 8, np.arange(8))
    noise = rng.normal(size=(2, *is_target.shape))
    scores = {
        "constant": np.ones(is_target.shape),
        "plda": 2 * is_target + noise[0],
        "low gmm": 2 * is_target + noise[1] + lift,
    }
    qualities = np.ones((1, *is_target.shape))
    fair, by_method = np.ones_like(is_target), {"map": scores, "vb": scores}
    return ScoredGroup(
        "", "", "wide", 1, list("abcdefgh"), 8, is_target, fair, by_method, qualities
    )


def test_a_score_keeps_its_weight_though_whole_groups_share_a_lift():
    rng = np.random.default_rng(0)
    groups = [group(rng, lift) for lift in (-2, 0, 2)]
    fusion = fit_fusions(groups)["vb"]
    _, plda, gmm = fusion.weights
    assert gmm == pytest.approx(plda, rel=0.2)
    llrs = np.concatenate([llrs_of(each, fusion, "vb") for each in groups])
    is_target = np.concatenate([each.is_target for each in groups])
    misses, false_accepts = (1 / (1 + np.exp(x)) for x in (llrs[is_target], -llrs[~is_target]))
    assert misses.mean() == pytest.approx(false_accepts.mean(), abs=0.01)
