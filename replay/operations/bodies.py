"""Makes a changed body, with its masked view."""

from contextlib import suppress

from django.conf import settings
from django.utils.translation import gettext

from errors.base.masking import Masker, Report
from replay.fixes import Fix, Loss, NotApplicable, restore_masked
from replay.operations.requests import Request
from replay.operations.revisions import Body


def patched(request: Request, fix: Fix, masker: Masker, losses: set[Loss] | None = None) -> Body:
    """Raises NotApplicable. A body that this fix has already made stays, so that running it again is safe."""
    if request.body.exact != request.exact.body:
        with suppress(NotApplicable):
            if fix.apply_masked(request.exact.body, request.shown.body)[0] == request.body.exact:
                return request.body
    exact, shown = fix.apply_masked(*request.body, losses)
    if _would_show_a_secret(request, exact, masker):
        raise NotApplicable(gettext("it would leave a masked value under a name that is not masked"))
    return _checked(request, exact, shown, masker)


def _would_show_a_secret(request: Request, body: bytes, masker: Masker) -> bool:
    """Whether ingest, which masks by name, would miss a secret if the service logged this body again."""
    secrets, exact = request.secrets(masker), request.exact
    logged = Report({}, exact.endpoint, exact.headers, body=body, content_type=exact.content_type)
    return bool(secrets) and masker.mask(logged).body != masker.mask(logged, secrets).body


def retyped(request: Request, text: bytes, masker: Masker) -> Body:
    """`text` is the masked body as a person changed it. Raises NotApplicable."""
    body, content_type = request.body, request.exact.content_type
    exact = restore_masked(text, masked=body.shown, original=body.exact, content_type=content_type)
    # Masking the typed text keeps every mask that was left in it, whatever the rules would find today.
    return _checked(request, exact, text, masker)


def _checked(request: Request, exact: bytes, shown: bytes, masker: Masker) -> Body:
    if exact == request.body.exact:
        return request.body
    if len(exact) > settings.MAX_PAYLOAD_BYTES:
        raise NotApplicable(
            gettext("the payload would be larger than %(size)s MB")
            % {"size": settings.MAX_PAYLOAD_BYTES >> 20}
        )
    return Body(exact, masker.mask_body(shown, request.exact.content_type, request.secrets(masker)))
