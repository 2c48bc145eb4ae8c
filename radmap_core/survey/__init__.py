"""Logs become a Survey: reading, quality flags and corrections."""
