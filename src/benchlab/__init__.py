"""Any suite, on any target, gives one checked record and a verdict that can be trusted."""

__version__ = "0.2.0"
