from reviewapp.erasure import help_texts


def test_the_help_is_built_from_the_workflows():
    assert help_texts.SUMMARY == "Erase a claim, a vehicle or a verification"
    assert (
        help_texts.NAME == "a claim's reference, your id for a vehicle, or a verification's idempotency key"
    )
