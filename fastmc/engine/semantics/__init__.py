"""Compiles users' functions so that they give Python's answer or do not run.

Each construct is compiled faithfully, or traps at run time, or is rejected. A trap is any exception
in compiled code: the interpreter then runs that block of draws again.
"""
