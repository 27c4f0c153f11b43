"""Work that hundreds of tests would repeat in this process, with the same result each time."""

import hashlib
import os
import pickle
import threading
from functools import lru_cache

from cachetools import LRUCache, cached

from earmark.bundles import archive
from earmark.services.speakers import enrolment
from earmark.training.sounds import examples


def take_shortcuts(patch):
    # Each store still reads its own file, and checks it against its id.
    patch.setattr(archive, "read_model", lru_cache(8)(archive.read_model))
    patch.setattr(enrolment, "prepare_take", _once_for_each_model(enrolment.prepare_take))
    patch.setattr(examples, "prepare_example", _once(examples.prepare_example, _digest))
    patch.setattr(os, "fsync", lambda _: None)  # No test can cut the power.


def _once(function, key):
    return cached(LRUCache(32), key, threading.Lock())(function)


def _once_for_each_model(prepare_take):
    # The model is held with its result, so that no other can get its `id`.
    both = _once(
        lambda audio, model, name: (prepare_take(audio, model, name), model),
        lambda audio, model, name: (id(model), _digest(audio, name)),
    )
    return lambda *arguments: both(*arguments)[0]


def _digest(*values):
    return hashlib.sha256(pickle.dumps(values)).digest()
