from contextlib import contextmanager

import pytest

from memoryapp.errors import Refusal


@contextmanager
def refused(code, match=None):
    with pytest.raises(Refusal, match=match) as raised:
        yield raised
    assert raised.value.code == code
