"""Loads the models and compiles the planners, before the first report can wait for either."""

from xapp.control.controller import Controller
from xapp.control.downlink.controller import DownlinkController
from xapp.interference import search
from xapp.service.models import Models
from xapp.service.settings import Settings


class Planners:
    def __init__(self, settings: Settings) -> None:
        self.models = Models(settings.model_dir)
        search.warm_up()
        period_s = settings.period_ms / 1e3
        downlink = DownlinkController(settings.downlink, period_s, settings.exempt_cells, "hand")
        self.controller = Controller(downlink, period_s, settings.shadow)


def compile_all() -> None:
    """Also what a running xApp compiles only once it meets a node that needs it."""
    from xapp.e2 import kpm_report

    Planners(Settings())
    kpm_report.prepare()
