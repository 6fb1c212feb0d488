"""A company made of other worlds."""

from worldhost_company.company import world

__all__ = ["world"]
