"""Finds writes out of bounds, downloads of unwritten memory, and races between queues.

`python -m clkeep check script.py` and `pytest --clkeep-check` need none of this. It is for a
program that turns the checks on itself, and for a test that expects a finding.
"""

from clkeep._native.check import Finding, allow_unwritten, enable, is_enabled, take_findings

__all__ = ["Finding", "allow_unwritten", "enable", "is_enabled", "take_findings"]
