"""Reports of campaigns, and the plots that they share with the console."""

from service.report.document import campaign_report

__all__ = ["campaign_report"]
