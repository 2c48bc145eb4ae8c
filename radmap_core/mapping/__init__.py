"""Joins a survey, its site and a grid to a method."""
