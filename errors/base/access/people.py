"""People and their roles in an application."""

import secrets
from collections.abc import Collection

from django.contrib.auth.models import User
from django.contrib.postgres.aggregates import ArrayAgg
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor, applications_of, system_actor
from errors.base.access.audit import audit
from errors.base.access.models import Application, Membership
from errors.base.access.roles import Permission, Role
from errors.base.core.problems import Conflict, Forbidden, NotFound


def new_password() -> str:
    return secrets.token_hex(12)


def people(actor: Actor) -> QuerySet[User]:
    """Those with a role in the application, each with a `roles` list."""
    actor.require(Permission.MANAGE)
    members = User.objects.filter(memberships__application=actor.application)
    return members.annotate(roles=ArrayAgg("memberships__role", order_by="memberships__role"))


@transaction.atomic
def set_roles(actor: Actor, username: str, roles: Collection[str], *, email: str = "") -> str | None:
    """Replaces a person's roles here. A new name makes an account, and its password is returned.

    An account with an email address gets no password: it signs in through OpenID Connect.
    """
    actor.require(Permission.MANAGE)
    user = User.objects.filter(username=username).first()
    password = None
    if user is None:
        if not roles:
            raise NotFound(_("There is no such person."))
        if email and User.objects.filter(email__iexact=email).exists():
            raise Conflict(_("Another account already has this email address."))
        password = None if email else new_password()
        user = User.objects.create_user(username, email, password)
    if user == actor.user and not user.is_superuser and Role.ADMIN not in roles:
        raise Conflict(_("You would lock yourself out. Ask another admin to remove your role."))
    held = Membership.objects.filter(application=actor.application, user=user)
    before = sorted(held.values_list("role", flat=True))
    held.delete()
    Membership.objects.bulk_create(
        Membership(application=actor.application, user=user, role=role) for role in set(roles)
    )
    audit(actor, "person.roles", username, before={"roles": before}, after={"roles": sorted(set(roles))})
    return password


@transaction.atomic
def reset_password(actor: Actor, username: str) -> str:
    """For superusers only: an account may hold roles in applications that this admin does not run."""
    if not (actor.user and actor.user.is_superuser):
        raise Forbidden(_("Only a superuser can reset a password."))
    user = people(actor).filter(username=username).first()
    if user is None:
        raise NotFound(_("There is no such person."))
    password = new_password()
    user.set_password(password)
    user.save(update_fields=["password"])
    audit_account(actor.name, "person.reset_password", user)
    return password


def audit_account(actor_name: str, action: str, user: User) -> None:
    """An account opens every application in which it has a role, so each of them gets the row."""
    for application in applications_of(user) or Application.objects.filter(slug=Application.DEFAULT):
        audit(system_actor(application, actor_name), action, user.username)
