"""Stored ask/tell studies: adaptive sampling for experiments that run elsewhere."""
