from ml.interval import upper_bound
from ml.segments.routing import ClaimResult, policy


def test_the_bound_needs_59_claims_without_error_for_5_percent():
    assert upper_bound(0, 58) > 0.05 > upper_bound(0, 59)
    training = [ClaimResult(0.1, False)] * 10
    assert policy(training, [ClaimResult(0.1, False)] * 50, 0.05).missing == 9
    assert policy(training, [ClaimResult(0.1, False)] * 59, 0.05).on
    assert not policy(training, [ClaimResult(0.1, False)] * 59 + [ClaimResult(0.1, True)], 0.05).on


def test_only_training_claims_choose_the_threshold():
    training = [ClaimResult(0.1, False)] * 20 + [ClaimResult(0.3, True), ClaimResult(0.3, False)]
    assert policy(training, [ClaimResult(0.4, False)] * 500, 0.05).threshold == 0.1
    assert not policy([ClaimResult(0.1, True)], [ClaimResult(0.1, False)] * 500, 0.05).on
