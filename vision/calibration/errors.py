class CalibrationError(ValueError):
    """The photos do not give a calibration that can be trusted."""
