from ml.interval import upper_bound
from ml.segments.routing import ClaimOutcome, policy


def test_the_bound_needs_59_claims_without_error_for_5_percent():
    assert upper_bound(0, 58) > 0.05 > upper_bound(0, 59)
    training = [ClaimOutcome(0.1, False)] * 10
    assert policy(training, [ClaimOutcome(0.1, False)] * 50, 0.05).missing == 9
    assert policy(training, [ClaimOutcome(0.1, False)] * 59, 0.05).on
    assert not policy(training, [ClaimOutcome(0.1, False)] * 59 + [ClaimOutcome(0.1, True)], 0.05).on


def test_only_training_claims_choose_the_threshold():
    training = [ClaimOutcome(0.1, False)] * 20 + [ClaimOutcome(0.3, True), ClaimOutcome(0.3, False)]
    assert policy(training, [ClaimOutcome(0.4, False)] * 500, 0.05).threshold == 0.1
    assert not policy([ClaimOutcome(0.1, True)], [ClaimOutcome(0.1, False)] * 500, 0.05).on
