"""Slows password guessing. Counts live in the database, so all web workers share them."""

from datetime import timedelta

from django.db.models import Count, Q
from django.utils import timezone

from reviewapp.accounts.models import SignInAttempt

WINDOW = timedelta(minutes=15)
# The tightest limit is on the pair, so that a stranger's few guesses do not lock the owner out.
PER_NAME_AND_ADDRESS = 5
PER_ADDRESS = 50
PER_NAME = 50
TOO_MANY = f"Too many attempts. Try again in {WINDOW.seconds // 60} minutes."


def admit(*, username: str, address: str) -> bool:
    """Count an attempt before its password is checked, so that parallel guesses count too."""
    now = timezone.now()
    SignInAttempt.objects.filter(at__lt=now - WINDOW).delete()
    attempt = SignInAttempt.objects.create(username=username.lower()[:150], address=address[:100], at=now)
    name, place = Q(username=attempt.username), Q(address=attempt.address)
    seen = SignInAttempt.objects.filter(name | place).aggregate(
        pair=Count("pk", filter=name & place), name=Count("pk", filter=name), place=Count("pk", filter=place)
    )
    if seen["pair"] <= PER_NAME_AND_ADDRESS and seen["name"] <= PER_NAME and seen["place"] <= PER_ADDRESS:
        return True
    attempt.delete()
    return False


def forgive(*, username: str, address: str) -> None:
    SignInAttempt.objects.filter(username=username.lower(), address=address[:100]).delete()
