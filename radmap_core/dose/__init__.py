"""Conversions to dose rate at 1 m and to deposition."""
