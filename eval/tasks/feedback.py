"""The task of `rating`, `explanation` and `user-tasks`: a method answers one question that a real person has too."""

import pkgutil
from dataclasses import replace
from typing import Any, NamedTuple

from ...graphs.context import Context
from ...graphs.registry import is_trainable_agent
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ..execution.invoke import invoke_on_case
from ..feedback.examiner import Examiner
from ..feedback.run_setup import is_own_method
from ..metrics.scorer import CaseOutcome, build_row
from ..spec.cases import Case
from ..spec.variants import Variant
from ..store.run_folder import ResultRow
from .agent_task import AgentTask
from .base import build_run_context
from .train_agents import isolate_lesson_store

_EXAMINERS = {
    "rating": "recgraph.eval.feedback.rating.benchmark:RatingExaminer",
    "explanation": "recgraph.eval.feedback.explanation.benchmark:ExplanationExaminer",
    "user-tasks": "recgraph.eval.feedback.user_tasks.examiner:UserTasksExaminer",
}


class Answered(NamedTuple):
    answer: Any
    """Whatever the method gave, or None after a failure."""
    outcome: CaseOutcome


class FeedbackTask(AgentTask[Answered]):
    batchers = ()

    def prepare(self) -> None:
        """Build the benchmark's examiner, and have it fit or load the methods. Load the built-in ones' chat model."""
        manifest = self._folder.manifest
        run_context = build_run_context(manifest, self._user_context)
        examiner_class = pkgutil.resolve_name(_EXAMINERS[manifest.protocol.benchmark])
        self._examiner: Examiner = examiner_class(self._folder, run_context)
        self.contexts = {}
        self._respondents = {}
        for label, variant in manifest.variants.items():
            context = replace(run_context, model=manifest.protocol.get_model(label), options=variant.options or None)
            self._respondents[label] = self._examiner.open_method(variant, context)
            if context.model != "none" and not is_own_method(variant.method):
                Resources(context).model(owner="")
            if is_trainable_agent(variant.method):
                context = isolate_lesson_store(variant.method, context)
            self.contexts[label] = context

    def run(
        self, case: Case, variant: Variant, context: Context, replies: SqliteReplyCache
    ) -> tuple[Answered, Exception | None]:
        """Put the case's question, and nothing else of it, to the method."""
        answer = None

        def ask(_: dict[str, Any], context: Context) -> dict[str, Any]:
            nonlocal answer
            reply = self._respondents[variant.label](dict(case.ask), context)
            answer = reply["answer"]
            return {"items": [], "usage": reply.get("usage"), "notes": reply.get("notes")}

        outcome, error = invoke_on_case(ask, case, 0, context, replies)
        return Answered(None if error else answer, outcome), error

    def score(self, case: Case, variant: Variant, outcome: Answered) -> ResultRow:
        """Have the examiner grade the answer. One that can't be used is graded too, and noted."""
        answer, case_outcome = outcome
        row = build_row(case, variant.label, case_outcome, {}, is_valid=True)
        if answer is NotImplemented and "task" in case.ask:
            row["notes"].append("task_left_out")
            row["outcome"] = "left out"
            return row
        grade = self._examiner.grade(case, answer)
        row["items"] = grade.items
        row["metrics"] = grade.metrics
        row["answer"] = grade.answer
        row["outcome"] = grade.outcome
        row["notes"] += grade.notes
        if grade.answer is None and not case_outcome.error:
            row["notes"].append("no_answer")
        if grade.remark:
            row["reasons"] = [grade.remark]
        return row
