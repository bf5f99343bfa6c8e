"""Assertions for your own tests. They need nothing but the standard library."""

from benchlab.suites.mindspore.assertion import assert_onednn_calls_paired

__all__ = ["assert_onednn_calls_paired"]
