"""cukiln from Python."""

from cukiln._profile import Profile, Row, profile

__all__ = ["Profile", "Row", "profile"]
