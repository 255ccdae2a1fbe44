"""Finding secrets in a report and replacing them in place. See docs/reference/masking.md."""

from errors.base.masking.credentials import drop_credentials
from errors.base.masking.forms import Field, form_fields, multipart_fields
from errors.base.masking.masker import Masker, Report
from errors.base.masking.regions import MASK

__all__ = ["MASK", "Field", "Masker", "Report", "drop_credentials", "form_fields", "multipart_fields"]
