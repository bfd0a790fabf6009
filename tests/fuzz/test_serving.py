"""One seeded round of each fuzzer of the prediction path."""

import pytest

from tests.fuzz import binary_tensors, prediction_body
from tests.fuzz.serving import run


@pytest.mark.parametrize("check", [prediction_body.check, binary_tensors.check])
def test_no_request_breaks_a_protocol(check):
    assert 50 < run(check, seconds=0, first_seed=1) < 450
