"""The executed notebooks and the manual as a static site that needs no other host."""

from funclearn.site.build import build_site

__all__ = ["build_site"]
