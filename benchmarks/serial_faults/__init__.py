"""Faulty prints, judged from what the simulated motors really did."""
