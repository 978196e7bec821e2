"""A sample-size plan judges nothing, so its conclusion is all that its first page needs."""

from evenhand.presenting.unjudged import AdvicePresenter


class PowerPresenter(AdvicePresenter):
    subject = "Sample-size plan"
