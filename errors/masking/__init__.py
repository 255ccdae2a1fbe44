"""Finding secrets in a report and replacing them in place. See docs/masking.md."""

from errors.masking.credentials import drop_credentials
from errors.masking.forms import Field, form_fields, multipart_fields
from errors.masking.masker import Masker, Report
from errors.masking.regions import MASK

__all__ = ["MASK", "Field", "Masker", "Report", "drop_credentials", "form_fields", "multipart_fields"]
