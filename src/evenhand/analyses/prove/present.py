"""A proof speaks of its premises, and not of what data show, so it has no first page."""

from collections.abc import Sequence

from evenhand.presenting import Presenter, findings


class ProvePresenter(Presenter):
    subject = "Proofs"

    @property
    def shows_people(self) -> bool:
        return True  # It holds only what its user wrote.

    @property
    def conclusion(self) -> str:
        found = self.result.findings
        if self.own_conclusion or not found:
            return super().conclusion
        return (
            f"From the stated premises: {findings.tally(found)}." if found[1:] else found[0].summary
        )

    def first_page(self, beside: Sequence[Presenter] = ()) -> None:
        return None
