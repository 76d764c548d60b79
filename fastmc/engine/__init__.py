"""Runs users' functions over blocks of draws: compiling, streams, chunks and workers."""
