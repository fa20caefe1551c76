"""The problems of Fiorino (2022), and the plain implementations that the fast ones are timed against."""
