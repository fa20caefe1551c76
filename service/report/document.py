"""A campaign's report: one HTML file that needs nothing else."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from markupsafe import Markup

from service.lab.lab import Lab
from service.report.campaign_plots import plots_of
from service.report.methods import methods
from service.report.prints import first_and_last, new_shape, shown
from service.report.templating import environment
from service.report.window import shown_window
from service.storage.database import get
from service.storage.tables import CampaignRow, now

STYLE = files("service.report").joinpath("templates/base.css").read_text("utf-8")
_STYLE_HASH = b64encode(sha256(STYLE.encode()).digest()).decode()
_POLICY = f"default-src 'none'; img-src data:; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none'"
_JINJA = environment()


def campaign_report(lab: Lab, campaign_id: int) -> str:
    plots = plots_of(lab.db, campaign_id)
    with lab.db.read() as session:
        campaign = get(session, CampaignRow, campaign_id)
        compared = first_and_last(session, campaign)
        unseen = new_shape(session, campaign, compared[0][1]) if compared else []
        return _JINJA.get_template("report.html").render(
            campaign=campaign,
            **vars(plots),
            window=shown_window(session, campaign),
            prints=[shown(session, *chosen) for chosen in compared],
            unseen=[shown(session, *chosen) for chosen in unseen],
            methods=methods(session, campaign),
            style=Markup(STYLE),
            policy=_POLICY,
            written_at=now(),
        )
