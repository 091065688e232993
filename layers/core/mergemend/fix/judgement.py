"""The built-in evaluator's answer for a fix, which also describes it."""

from pydantic import Field

from mergemend.agent.evaluator import Judgement


class FixJudgement(Judgement):
    summary: str = Field("", description="If approved: a specific, imperative summary of at most ten words.")
    context: str = Field("", description="If approved: the context and the problem, in the third person.")
    changes: str = Field("", description="If approved: the changes in detail, in the third person.")
