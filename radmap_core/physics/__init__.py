"""Kernels, the footprint operator, nuclides and the simulator, on arrays in metres."""
