"""The timing harness and the cases behind `fastmc bench` and `fastmc check`."""
