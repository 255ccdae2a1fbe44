"""Who is acting, in which application, with which permissions."""

from dataclasses import dataclass
from typing import TypeVar

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from errors.base.access.models import Application, Membership
from errors.base.access.roles import PERMISSIONS, Permission, Role
from errors.base.core.problems import Forbidden, NotFound

Row = TypeVar("Row", bound=Model)

SYSTEM, COMMAND_LINE = "system", "command line"


@dataclass(frozen=True)
class Actor:
    name: str
    application: Application
    permissions: frozenset[Permission]
    # Set for a person.
    user: User | None = None

    @property
    def is_superuser(self) -> bool:
        return self.user is not None and self.user.is_superuser

    def can(self, permission: Permission) -> bool:
        return permission in self.permissions

    def require(self, permission: Permission) -> None:
        if not self.can(permission):
            roles = ", ".join(role.label.lower() for role in Role if permission in PERMISSIONS[role])
            raise Forbidden(_("This needs one of these roles: %(roles)s.") % {"roles": roles})

    def get(self, rows: QuerySet[Row], **lookup: object) -> Row:
        """The matching row of this actor's application. Another application's row is not found."""
        found = rows.filter(application=self.application, **lookup).first()
        if found is None:
            raise NotFound(_("This application has no such item."))
        return found


def system_actor(application: Application, name: str = SYSTEM) -> Actor:
    """The portal itself, or someone at its command line."""
    return Actor(name, application, PERMISSIONS[Role.ADMIN])


def command_line_actor(slug: str) -> Actor:
    application = Application.objects.filter(slug=slug).first()
    if application is None:
        known = ", ".join(Application.objects.values_list("slug", flat=True))
        raise NotFound(f"There is no application {slug!r}. Choose from: {known}.")
    return system_actor(application, COMMAND_LINE)


def person_actor(user: User, application: Application) -> Actor:
    held = Membership.objects.filter(user=user, application=application).values_list("role", flat=True)
    roles = [Role.ADMIN] if user.is_superuser else held
    permissions = frozenset(permission for role in roles for permission in PERMISSIONS[role])
    return Actor(user.username, application, permissions, user)


def applications_of(user: User | AnonymousUser) -> list[Application]:
    if not isinstance(user, User):
        return []
    everything = Application.objects.all()
    return list(everything if user.is_superuser else everything.filter(memberships__user=user).distinct())
