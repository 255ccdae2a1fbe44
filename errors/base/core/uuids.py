"""Spells a UUID without the `uuid` module, whose cost shows in the directory's and replay's rates."""

# Of a version 4 UUID.
_FIXED_BITS = 0xF << 76 | 3 << 62
_VERSION_AND_VARIANT = 4 << 76 | 2 << 62


def spell_uuid4(number: int) -> str:
    """From 128 bits, of which six are replaced by the version and the variant."""
    digits = f"{number & ~_FIXED_BITS | _VERSION_AND_VARIANT:032x}"
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
