"""The presenters of results that give no verdict of their own."""

from evenhand.presenting.presenter import Presenter


class AdvicePresenter(Presenter):
    """For a result that judges nothing, and only says what to do."""

    subject = "Advice"
    has_group_tables = False

    @property
    def conclusion(self) -> str:
        # The first release put the conclusion first among the sentences on the reading.
        return self.own_conclusion or next(iter(super().reading), super().conclusion)

    @property
    def reading(self) -> list[str]:
        return super().reading[0 if self.own_conclusion else 1 :]


class ChangesPresenter(Presenter):
    """For the comparison of two releases' results."""

    subject = "Changes between releases"
    compares_releases = True
