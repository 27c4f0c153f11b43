from types import SimpleNamespace

import numpy as np
import pytest

from earmark.evaluation.sounds import splits
from earmark.evaluation.trials import Trials


def test_a_source_is_never_on_both_sides_even_if_the_given_folds_split_it():
    for fold_of in (lambda n: None, lambda n: str(n % 3)):
        examples = [
            SimpleNamespace(label=str(n % 2), source=str(n // 2), fold=fold_of(n))
            for n in range(24)
        ]
        tested = []
        for training, test in splits(examples):
            assert training
            assert not {e.source for e in training} & {e.source for e in test}
            tested += test
        assert len(tested) == len(examples)


def test_copies_of_a_probe_do_not_narrow_the_interval(rng):
    truths = np.arange(60) % 3
    llrs = rng.normal(size=(60, 3)) + 1.5 * np.eye(3)[truths]

    def width(copies, groups):
        trials = Trials(list("abc"), llrs.repeat(copies, axis=0), truths.repeat(copies), groups)
        return np.ptp(
            trials.summary(np.random.default_rng(1), labels_are_groups=False)["top1_error"][
                "interval"
            ]
        )

    assert width(9, np.arange(60).repeat(9)) == pytest.approx(width(1, np.arange(60)))
    assert width(9, np.arange(540)) < width(1, np.arange(60)) / 2
