"""People, their roles in an application, and their accounts, which all applications share."""

import secrets
from collections.abc import Collection

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.postgres.expressions import ArraySubquery
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor, applications_of, person_actor, system_actor
from errors.base.access.audit import audit
from errors.base.access.models import Application, Membership, Person
from errors.base.access.roles import Role
from errors.base.core.problems import Conflict, Forbidden, Invalid, NotFound
from errors.base.core.sql import lock_until_commit


def new_password() -> str:
    return secrets.token_hex(12)


def people(application: Application, *, with_superusers: bool = False) -> QuerySet[Person]:
    """Those with a role in the application, each with a `roles` list."""
    held = Membership.objects.filter(application=application)
    listed = Q(pk__in=held.values("user"))
    roles = ArraySubquery(held.filter(user=OuterRef("pk")).order_by("role").values("role"))
    found = Person.objects.filter(listed | Q(is_superuser=True) if with_superusers else listed)
    return found.annotate(roles=roles)


def find_account(username: str) -> User | None:
    """Ignores letter case. The exact spelling wins, since older versions allowed names that differ in it."""
    username = User.normalize_username(username)
    # Compared here, because PostgreSQL in the C locale knows the case of Latin letters only.
    names = User.objects.order_by("pk").values_list("username", flat=True)
    alike = [name for name in names if name.casefold() == username.casefold()]
    return User.objects.get(username=username if username in alike else alike[0]) if alike else None


@transaction.atomic
def add_person(
    actor: Actor, username: str, roles: Collection[str], *, email: str = "", has_account: bool = False
) -> str | None:
    """Like `set_roles`, but refuses someone who has a role here, and a taken name unless `has_account`."""
    actor.require(Person.access.change)
    lock_until_commit("people")
    user = find_account(username)
    if user is None:
        if has_account:
            raise Invalid("username: " + _("No account has this name."))
        return set_roles(actor, username, roles, email=email)
    if people(actor.application, with_superusers=True).filter(pk=user.pk).exists():
        cause = _("%(name)s is already on the People page. Change their roles there.")
    elif not has_account:
        cause = _("The account %(name)s exists. Tick the box if it is theirs, or choose another name.")
    else:
        return set_roles(actor, user.username, roles)
    raise Conflict("username: " + cause % {"name": user.username})


@transaction.atomic
def set_roles(actor: Actor, username: str, roles: Collection[str], *, email: str = "") -> str | None:
    """Replaces a person's roles here. A new name makes an account, and its password is returned.

    An account with an email address gets no password: it signs in through OpenID Connect.
    """
    actor.require(Person.access.change)
    lock_until_commit("people")
    user, password = find_account(username), None
    if user is None:
        if not roles:
            raise NotFound(_("There is no such person."))
        if email and User.objects.filter(email__iexact=email).exists():
            raise Conflict("email: " + _("Another account already has this email address."))
        password = None if email else new_password()
        user = User.objects.create_user(username, email, password)
    elif user.username != User.normalize_username(username):
        cause = _("This differs only in letter case from the account %(name)s.")
        raise Conflict("username: " + cause % {"name": user.username})
    if user == actor.user and not user.is_superuser and Role.ADMIN not in roles:
        raise Conflict(_("You would lock yourself out. Ask another admin to remove your role."))
    held = Membership.objects.filter(application=actor.application, user=user)
    before = sorted(held.values_list("role", flat=True))
    held.delete()
    Membership.objects.bulk_create(
        Membership(application=actor.application, user=user, role=role) for role in set(roles)
    )
    audit(actor, "person.roles", user.username, before={"roles": before}, after={"roles": sorted(set(roles))})
    return password


@transaction.atomic
def reset_password(actor: Actor, user: User) -> str:
    """For superusers only: whoever knows the password gets the roles that the account is given later."""
    if not actor.is_superuser:
        raise Forbidden(_("Only a superuser can reset a password."))
    password = new_password()
    user.set_password(password)
    user.save(update_fields=["password"])
    audit_account(actor.name, "person.reset_password", user)
    return password


def may_set_active(actor: Actor, user: User) -> bool:
    """A superuser may, and so may an admin of every application that the account opens. Never for oneself."""
    if actor.user is None or actor.user == user:
        return False
    managed = (person_actor(actor.user, each).can(Person.access.change) for each in applications_of(user))
    return actor.is_superuser or (not user.is_superuser and all(managed))


@transaction.atomic
def set_active(actor: Actor, user: User, is_active: bool) -> None:
    """A deactivated account keeps its roles, but cannot sign in."""
    actor.require(Person.access.change)
    lock_until_commit("people")
    if not may_set_active(actor, user):
        raise Forbidden(_("This needs a superuser, or another admin of all this person's applications."))
    if User.objects.filter(pk=user.pk, is_active=not is_active).update(is_active=is_active):
        _end_sessions(user)
        audit_account(actor.name, "person.reactivate" if is_active else "person.deactivate", user)


def _end_sessions(user: User) -> None:
    """Django only ignores an inactive account's sessions, so reactivating it would revive them."""
    for session in Session.objects.iterator():
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def audit_account(actor_name: str, action: str, user: User) -> None:
    """An account opens every application in which it has a role, so each of them gets the row."""
    for application in applications_of(user) or Application.objects.filter(slug=Application.DEFAULT):
        audit(system_actor(application, actor_name), action, user.username)
