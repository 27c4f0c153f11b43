import io
import json
import zipfile

import numpy as np

from earmark.bundles.archive import Card, pack, read_card, read_model
from earmark.mixtures.gaussian import GaussianMixture
from tests.errors import refused

CARD = Card("sounds", "tiny", training={"counts": {"a": 1}, "accuracy": None})
MODEL = GaussianMixture(np.ones(1), np.full((1, 2), 0.1), np.ones((1, 2, 1, 1)))


def altered(name, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(pack(CARD, MODEL))) as old, zipfile.ZipFile(buffer, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return buffer.getvalue()


def test_a_bundle_returns_what_was_packed():
    content = pack(CARD, MODEL)
    assert read_card(content) == CARD
    np.testing.assert_array_equal(read_model(content, GaussianMixture).means, MODEL.means)


def test_a_newer_format_is_refused():
    with refused("newer_bundle"):
        read_card(
            altered("manifest.json", lambda text: json.dumps(json.loads(text) | {"format": 99}))
        )


def test_a_pickle_or_a_cut_file_is_refused():
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object))
    for content in (
        altered("model/means.npy", lambda _: pickled.getvalue()),
        pack(CARD, MODEL)[:-50],
    ):
        with refused("damaged_bundle"):
            read_model(content, GaussianMixture)
