"""`rating`: how does a user rate the item that they took last?"""

import math
import pkgutil
from functools import partial
from typing import Any

import numpy as np

from ....core.errors import RecgraphError
from ....graphs.context import Context
from ....graphs.runtime.resources import Resources
from ...benchmarks.registry import BenchmarkDefinition
from ...simulation.config import SIMULATORS
from ...simulation.users.base import SimulatedUser
from ...spec.cases import Case
from ...spec.config import EvalConfig
from ...spec.variants import Variant
from ...store.run_folder import RunFolder
from ..examiner import ITEM_AGENTS, Examiner, Grade, Respondent, open_own_function
from ..metrics import CHANCE
from ..run_setup import build_lineup, is_own_method, open_feedback_folder, refuse_other_options
from ..simulators import Simulators
from ..split import HAS_RATING, RatingScale, describe_split, hold_out_latest
from .baselines import BASELINES, fit_baseline

_RATING_SIMULATORS = [name for name in SIMULATORS if name != "lusim"]


def open_run(config: EvalConfig, resources: Resources) -> RunFolder:
    """Return the run's folder, new or resumed. The biases and the global mean always take part."""
    if "lusim" in config.methods and not is_own_method("lusim"):
        raise RecgraphError("lusim likes or dislikes an item, and gives no rating. Try it in user-tasks or fidelity.")
    lineup = build_lineup(config, resources, ["biases", "mean"], BASELINES, [*ITEM_AGENTS, *_RATING_SIMULATORS])
    split = hold_out_latest(resources.engine.dataset, HAS_RATING, config.validation)
    scale = RatingScale.from_dataset(split.training)
    if scale is None or split.held_out.is_empty():
        raise RecgraphError(
            "The data has too few ratings: rating needs some that differ, and a user with two interactions. "
            "Use data whose interactions have a rating column."
        )
    cases = [
        Case(
            event["user"],
            {"user": event["user"], "item": event["item"], "scale": [scale.low, scale.high]},
            [event["item"]],
            truth={"rating": event["rating"]},
        )
        for event in split.sample(config.limit, resources.context.seed)
    ]
    real = np.array([case.truth["rating"] for case in cases if case.truth])
    high = max(scale.high, float(real.max()))
    max_error = high - min(scale.low, float(real.min()))
    protocol = {
        "split": describe_split("rating", config.validation),
        "scale": f"{scale.low:g} to {scale.high:g}",
        "headline": ["rmse", "mae", "concordance"],
        "chance": {
            "rmse": float(real.std()),
            "mae": float(np.abs(real - np.median(real)).mean()),
            "concordance": CHANCE,
        },
        "ceilings": {"mae": max_error, "prediction": high, "held_out_rating": high},
        "caveats": [
            f"Errors are on the data's scale, from {scale.low:g} to {scale.high:g}. Their chance is that of the best "
            "constant for these cases, which no method that ignores its input can be expected to beat."
        ],
    }
    return open_feedback_folder(config, resources, lineup, split.training, cases, protocol)


class RatingExaminer(Examiner):
    def __init__(self, folder: RunFolder, context: Context) -> None:
        self._training = Resources(context).engine.dataset
        self._simulators = Simulators(context, folder.manifest.variants)
        self._global_mean = fit_baseline("mean", self._training).mean

    def open_method(self, variant: Variant, context: Context) -> Respondent:
        """Return a baseline, an agent, a simulated user or a function of one's own."""
        name = variant.method
        if is_own_method(name):
            return open_own_function(name, self._training, "rating")
        if name in ITEM_AGENTS:
            graph = pkgutil.resolve_name(ITEM_AGENTS[name])
            return lambda question, context: graph.invoke(question | {"question": "rating"}, context=context)
        if name in SIMULATORS:
            return self._simulators.open_simulator(name, _rate_as_user)
        model = fit_baseline(name, self._training)
        rows = self._training.catalog.rows

        def predict(question: dict[str, Any], context: Context) -> dict[str, float]:
            low, high = question["scale"]
            return {"answer": min(max(model.predict(question["user"], rows[question["item"]]), low), high)}

        return predict

    def grade(self, case: Case, answer: Any) -> Grade:
        """Take the error. What is no number is scored as the global mean, and one off the scale as its nearer end."""
        assert case.truth is not None
        real = case.truth["rating"]
        low, high = case.ask["scale"]
        number = _read_number(answer)
        prediction = self._global_mean if number is None else min(max(number, low), high)
        metrics = {"mae": abs(prediction - real), "prediction": prediction, "held_out_rating": real}
        if number is None:
            return Grade(metrics, None, f"gave no rating; the user gave {real:g}", case.targets)
        notes = [] if prediction == number else ["off_scale"]
        return Grade(metrics, prediction, f"rated {prediction:.3g}; the user gave {real:g}", case.targets, notes=notes)


def _rate_as_user(user: SimulatedUser, question: dict[str, Any]) -> float | None:
    (verdict,) = user.judge_items(user.world.engine.rows([question["item"]]))
    if verdict is None or verdict.stars is None:
        return None
    scale = RatingScale(*question["scale"])
    return min(max(scale.from_stars(verdict.stars), scale.low), scale.high)


def _read_number(answer: Any) -> float | None:
    try:
        number = float(answer)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


DEFINITION = BenchmarkDefinition(
    open_run=open_run,
    check_config=partial(refuse_other_options, accepted=["validation"]),
    special_options=lambda config: ["validation"],
)
