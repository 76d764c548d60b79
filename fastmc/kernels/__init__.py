"""Compiled loops over arrays. They validate nothing and hold no Python objects."""
