import os

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.core.serializers.json import DjangoJSONEncoder
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from errors.base.access.actions import LABELS
from errors.base.access.roles import ADMINS_ONLY, Role
from errors.base.masking import Masker
from errors.base.vault.fields import SealedField
from errors.base.vault.keyring import seal

LANGUAGE_TAG = RegexValidator(
    r"^[a-z]{2,3}(-[a-z0-9]{2,8})*\Z", _("Use a lower-case tag such as ru or pt-br.")
)
HOST_NAME = RegexValidator(r"^[a-z0-9.-]+\Z", _("Use a lower-case host name without a scheme or port."))
HEADER_NAME = RegexValidator(r"^[A-Za-z0-9_-]+\Z", _("Give a header's name, such as X-Tenant-ID."))
PATH_PREFIX = RegexValidator(r"^(/[^/\s]+)+\Z", _("Start with a slash and do not end with one."))
ROUTE_PATTERN = RegexValidator(r"^[/*]", _("Start with a slash or an asterisk."))


def new_hash_key() -> bytes:
    return seal(os.urandom(32))


def default_languages() -> list[str]:
    return ["ru", "en"]


def default_never_replay() -> list[str]:
    return ["/auth/*"]


class Application(models.Model):
    DEFAULT = "default"

    access = ADMINS_ONLY

    slug = models.SlugField(_("short name"), unique=True, help_text=_("Used in URLs and commands."))
    name = models.CharField(_("name"), max_length=100)
    languages = ArrayField(
        models.CharField(max_length=20, validators=[LANGUAGE_TAG]),
        verbose_name=_("languages"),
        size=50,
        default=default_languages,
        help_text=_("The languages of the error directory. The first is the default."),
    )
    hosts = ArrayField(
        models.CharField(max_length=253, validators=[HOST_NAME]),
        verbose_name=_("host names"),
        default=list,
        blank=True,
        help_text=_("Phones that ask for the directory at one of these names get this application's."),
    )
    path_prefix = models.CharField(
        _("path prefix"),
        max_length=100,
        default="/api/v1",
        blank=True,
        validators=[PATH_PREFIX],
        help_text=_("Removed from a request's path to give its route."),
    )
    never_replay_routes = ArrayField(
        models.CharField(max_length=200, validators=[ROUTE_PATTERN]),
        verbose_name=_("routes never to replay"),
        default=default_never_replay,
        blank=True,
        help_text=_("An asterisk matches anything. New logs from these routes keep no original."),
    )
    tenant_headers = ArrayField(
        models.CharField(max_length=100, validators=[HEADER_NAME]),
        verbose_name=_("tenant headers"),
        size=20,
        default=list,
        blank=True,
        help_text=_(
            "New requests that differ in these are never one operation. Empty for every name with the word "
            "tenant, org, organization, account, workspace, company, customer, shop or store."
        ),
    )
    masked_keys = ArrayField(
        models.CharField(max_length=100),
        verbose_name=_("extra keys to mask"),
        size=200,
        default=list,
        blank=True,
        help_text=_("Field names to mask in new logs, besides passwords, tokens and the like."),
    )
    masked_patterns = ArrayField(
        models.CharField(max_length=500),
        verbose_name=_("extra patterns to mask"),
        size=50,
        default=list,
        blank=True,
        help_text=_("RE2 regular expressions. Text that matches is masked in new logs."),
    )
    # Keys the hashes of unmasked content, so that a database dump cannot be used to guess a password.
    hash_key = SealedField(default=new_hash_key)

    class Meta:
        ordering = ["id"]
        verbose_name = _("application")
        verbose_name_plural = _("applications")

    def __str__(self) -> str:
        return self.name

    @property
    def default_language(self) -> str:
        return self.languages[0]

    def masker(self) -> Masker:
        return Masker(self.masked_keys, self.masked_patterns)

    def clean(self) -> None:
        try:
            self.masker()
        except ValueError as error:
            raise ValidationError({"masked_patterns": str(error)}) from error
        if Application.objects.exclude(pk=self.pk).filter(hosts__overlap=self.hosts).exists():
            raise ValidationError({"hosts": _("Another application already uses one of these names.")})


class Person(User):
    """An account, as the People page lists it."""

    access = ADMINS_ONLY

    class Meta:
        proxy = True


class Membership(models.Model):
    """One role of one person in one application. A superuser is an admin of all of them."""

    application = models.ForeignKey(Application, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "application", "role"], name="role_held_once")]


class ApiKey(models.Model):
    access = ADMINS_ONLY

    application = models.ForeignKey(Application, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=100)
    role = models.CharField(max_length=20, choices=Role)
    # The first characters, to tell keys apart.
    hint = models.CharField(max_length=20)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(_("Created"), auto_now_add=True)
    last_used_at = models.DateTimeField(_("Last used"), null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.name} ({self.hint}…)"


class AuditEntry(models.Model):
    access = ADMINS_ONLY

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    at = models.DateTimeField(_("When"), auto_now_add=True)
    actor = models.CharField(_("Who"), max_length=200)
    action = models.CharField(max_length=100)
    subject = models.CharField(max_length=300)
    before = models.JSONField(null=True, encoder=DjangoJSONEncoder)
    after = models.JSONField(null=True, encoder=DjangoJSONEncoder)
    reason = models.TextField()
    correlation_id = models.CharField(max_length=256)

    class Meta:
        indexes = [models.Index(fields=["application", "-id"], name="audit_newest")]

    @property
    def label(self) -> str:
        return str(LABELS.get(self.action, self.action))


class RateWindow(models.Model):
    """How much of one allowance is used up."""

    name = models.CharField(max_length=64, primary_key=True)
    used = models.BigIntegerField()
    ends_at = models.DateTimeField()
