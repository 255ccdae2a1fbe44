from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, FilterSet

from errors.base.access.actions import LABELS
from errors.base.accounts.wording import NUMBERED_ACTIONS, numbered_subjects


class AuditFilter(FilterSet):
    q = CharFilter(method="search", label=_("Person, action or subject"))

    def search(self, rows: QuerySet, name: str, text: str) -> QuerySet:
        labelled = [action for action, label in LABELS.items() if text.casefold() in label.casefold()]
        named = Q(actor__icontains=text) | Q(action__icontains=text) | Q(subject__icontains=text)
        subjects = [stored for stored, shown in numbered_subjects(text).items() if text.casefold() in shown]
        translated = Q(action__in=labelled) | Q(action__regex=NUMBERED_ACTIONS, subject__in=subjects)
        return rows.filter(named | translated)
