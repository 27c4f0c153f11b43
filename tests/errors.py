from contextlib import contextmanager

import pytest

from earmark import EarmarkError


@contextmanager
def refused(code, match=None):
    with pytest.raises(EarmarkError, match=match) as caught:
        yield
    assert caught.value.code == code


def assert_problem(reply, status, code):
    assert (reply.status_code, reply.json().get("code")) == (status, code), reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["detail"]
