"""The sections of a chapter that have figures. One without any figure is left out."""
