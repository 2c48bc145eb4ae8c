"""Grids, coordinate systems, GeoTIFFs, layers, water and terrain."""
