"""Code that creates or uses a credential locks the account first, so as not to race its deactivation."""

from reviewapp.accounts.models import User
from reviewapp.base.refusals import Conflict


def lock_active(user: User) -> None:
    """The account stays switched on until this transaction ends."""
    if not User.objects.select_for_update(no_key=True).get(pk=user.pk).is_active:
        raise Conflict(f"{user.username} is switched off. An admin can switch them on under People.")
