"""The parts that one server process shares between its requests."""

from collections.abc import Mapping

from app.access.keys import Keyring
from app.automation.automator import Automator
from app.database.connection import Database
from app.desk.gaps import Gaps
from app.desk.inbox import waiting_numbers
from app.desk.piles import INBOX
from app.desk.ranking import Ranking
from app.desk.screen import Desk
from app.desk.waves import Waves
from app.labels.form import admit_fixed_classes
from app.labels.reports import close_labelled_reports
from app.labels.rules import SERVERS_RULES
from app.serving.explanation import Explainer
from app.serving.predictor import Predictor
from app.serving.similar import SimilarTexts
from app.serving.snapshot import Serving
from app.settings import ServiceSettings
from app.versions.loading import Loader
from app.versions.settings import adopt_settings


class Service:
    def __init__(
        self, database: Database, settings: ServiceSettings, preset: str | None, changes: Mapping[str, object]
    ) -> None:
        """`preset` and `changes` are the learner's settings as the operator named them."""
        self.database, self.settings = database, settings
        self.loader = Loader(database, adopt_settings(database, preset, changes))
        self.keyring = Keyring(database)
        self.serving = Serving(database, self.loader, settings.wanted_precision)
        self.predictor = Predictor(self.serving, settings.max_waiting)
        self.automator = Automator(database, self.serving)
        self.similar = SimilarTexts(database)
        self.explainer = Explainer(database, self.serving, self.similar, settings.max_waiting)
        self.ranking = Ranking(database, self.serving, INBOX, waiting_numbers)
        self.gaps = Gaps(database, self.serving)
        self.waves = Waves(database, self.similar)
        self.desk = Desk(database, settings, self.serving, self.similar, self.ranking, self.gaps, self.waves)

    def record_rules(self) -> None:
        """Let `import` follow this server's rules, and give the desk the fixed classes before their first label.

        It also closes the reports that have a label, which release 1.0 left to the next officer who asked for one.
        """
        with self.database.writing() as connection:
            SERVERS_RULES.write(connection, self.settings)
            admit_fixed_classes(connection, self.settings)
            close_labelled_reports(connection)
