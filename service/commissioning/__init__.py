"""Setting up a printer: checks, zeroing, rehearsal and calibration.

A function that takes a `Station` runs in the printer's worker, as an entry of its `OPERATIONS`.
"""
