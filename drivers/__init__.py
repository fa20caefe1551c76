"""G-code, the serial link, cameras and the simulated rig."""
