from django.contrib.auth.models import AbstractUser, UserManager
from django.db import models
from django.db.models.functions import Lower


class People(UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)


class User(AbstractUser):
    """A person or a client system. `is_superuser` makes an admin of every project and of the site."""

    times_switched_off = models.PositiveIntegerField(default=0, db_default=0)

    objects = People()  # type: ignore[misc]

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="one_user_a_name", violation_error_message="That name is taken."
            )
        ]

    def get_session_auth_hash(self) -> str:
        """Django ends every session that began with another value. Its own covers only the password."""
        hashed = super().get_session_auth_hash()
        # Sessions that are older than the count hold Django's own value.
        return f"{hashed}:{self.times_switched_off}" if self.times_switched_off else hashed


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class Invitation(models.Model):
    """A one-time link that sets a person's password or, with no person, creates the first admin."""

    user = models.ForeignKey(User, models.CASCADE, null=True)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class Receipt(models.Model):
    """A form has made the secret with this hash. It outlives the secret, so that no reload revives one."""

    digest = models.CharField(max_length=64, primary_key=True)
    created_at = models.DateTimeField(auto_now_add=True)


class SignInAttempt(models.Model):
    username = models.CharField(max_length=150, db_index=True)
    address = models.CharField(max_length=100, db_index=True)
    at = models.DateTimeField(db_index=True)


class Rate(models.Model):
    """How many requests someone has sent in one minute of the clock."""

    sender = models.CharField(max_length=100, primary_key=True)
    minute = models.BigIntegerField()
    count = models.PositiveIntegerField()


class Identity(models.Model):
    """Who a person is at the single sign-on provider. Only issuer and subject ever find an account."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)
    # What the provider last called them, for people to read.
    known_as = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint("issuer", "subject", name="one_account_an_identity")]

    def __str__(self) -> str:
        return self.known_as
