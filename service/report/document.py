"""A campaign's report: one HTML file that needs nothing else."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from markupsafe import Markup

from service.lab.lab import Lab
from service.report.campaign_plots import comparison_of, learning_curve, validation_plot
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
    with lab.db.read() as session:
        campaign = get(session, CampaignRow, campaign_id)
        compared = first_and_last(session, campaign)
        unseen = new_shape(session, campaign, compared[0][1]) if compared else []
        comparison = comparison_of(session, campaign)
        return _JINJA.get_template("report.html").render(
            campaign=campaign,
            curve=learning_curve(session, campaign),
            comparison=comparison,
            arms=comparison and validation_plot(session, campaign),
            window=shown_window(session, campaign),
            prints=[shown(lab.db, session, *chosen) for chosen in compared],
            unseen=[shown(lab.db, session, *chosen) for chosen in unseen],
            methods=methods(session, campaign),
            style=Markup(STYLE),
            policy=_POLICY,
            written_at=now(),
        )
