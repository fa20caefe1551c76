"""The printable window on the simulated rig, beside the simulator's truth."""
