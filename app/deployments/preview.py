"""A change's effect: the old and the new decision, side by side on the same rows."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from app.core.errors import Problem, as_problem
from app.core.reporter import Reporter
from app.core.settings import Settings
from app.deployments.choosing import cost_table
from app.deployments.evidence import ScoreEvidence
from app.deployments.rule import RULES, Costs, Rule
from app.deployments.schemas import Effect, Side
from app.deployments.state import State, StoredRevision
from app.monitoring.sample import Sample
from models.decision import Decision
from models.effects import ClassOutcomes, LabelOutcomes, Outcomes, Prices, SweptScores
from models.errors import Notice
from models.labels import by_label
from models.traffic_effect import TrafficEffect, traffic_effect
from models.verdicts import Verdicts

_CHANGE_SECONDS = 1.0
"""A change is in force before its preview begins, and its answer waits no longer than this for one."""
_TRIAL_SECONDS = 20.0

_under_way: set[asyncio.Task[Effect]] = set()
"""The event loop keeps no task alive that nobody awaits."""


@dataclass(frozen=True)
class Previewer:
    """A preview is best effort. Where it fails or takes too long, the effect has no figures, and says why."""

    reporter: Reporter
    settings: Settings
    prices: Prices | None

    async def of_change(self, before: State | None, after: StoredRevision) -> Effect:
        if self.reporter.is_backed_up(_effect_of_change):
            return _without_figures(before, after, "The preview was skipped, as others are waiting.")
        return await self._within(_CHANGE_SECONDS, _effect_of_change, before, after)

    async def of_trial(self, before: State | None, after: StoredRevision) -> Effect:
        return await self._within(_TRIAL_SECONDS, _effect, before, after)

    async def _within(
        self, seconds: float, work: Callable[..., Effect], before: State | None, after: StoredRevision
    ) -> Effect:
        """A preview that is late goes on, and keeps its turn, so that late ones cannot pile up."""

        async def ask() -> Effect:
            try:
                return await self.reporter.call(work, self.settings, before, after, self.prices)
            except Problem as problem:
                return _without_figures(before, after, f"The preview failed. {problem.detail}")

        _under_way.add(task := asyncio.create_task(ask()))
        task.add_done_callback(_under_way.discard)
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(task), seconds)
        return _without_figures(before, after, f"The preview took more than {seconds:g} s, and was left out.")


def _without_figures(before: State | None, after: State, why: str) -> Effect:
    def side(state: State) -> Side:
        warnings = [Notice("no_preview", why)]
        return Side(model=state.model, threshold=state.threshold, test=None, traffic=None, warnings=warnings)

    return Effect(before=side(before) if before else None, after=side(after))


def _effect_of_change(
    connection: Connection,
    settings: Settings,
    before: State | None,
    after: StoredRevision,
    prices: Prices | None,
) -> Effect:
    """As a function of its own it has turns of its own, so that it never waits behind dry runs."""
    return _effect(connection, settings, before, after, prices)


def _effect(
    connection: Connection,
    settings: Settings,
    before: State | None,
    after: StoredRevision,
    prices: Prices | None,
) -> Effect:
    """Both sides count cost alike: at `prices`, else by the new rule, else by the old, else 1 a mistake."""
    evidence = ScoreEvidence(connection, settings, after.id)
    comparable = [state for state in (before, after) if state and _terms(state) == _terms(after)]
    rules = [RULES.validate_python(state.rule) for state in comparable]

    def side(state: State, traffic: TrafficEffect | None) -> Side:
        test = None
        warnings = []
        try:
            if state.decision and (swept_scores := evidence.test(state.model)):
                its_rules = rules if state in comparable else [RULES.validate_python(state.rule)]
                test = _outcomes(swept_scores, state.decision, its_rules, prices)
        except Exception as error:
            problem = as_problem(error)
            warnings.append(Notice(problem.code, f"There are no figures for the test rows. {problem.detail}"))
        return Side(
            model=state.model, threshold=state.threshold, test=test, traffic=traffic, warnings=warnings
        )

    old, new = _traffic_effects(evidence, before, after) if before else (None, None)
    return Effect(before=side(before, old) if before else None, after=side(after, new))


def _terms(state: State) -> object:
    return state.decision and (state.decision.kind, state.decision.classes)


def _outcomes(
    swept_scores: SweptScores,
    decision: Decision,
    rules: list[Rule | dict[str, Rule] | None],
    prices: Prices | None,
) -> Outcomes | ClassOutcomes | LabelOutcomes:
    """Of `rules`, the later wins."""
    costs = {
        at: one.costs
        for rule in filter(None, rules)
        for at, one in by_label(rule, decision.classes, "rule").items()
        if one.costs
    }
    if decision.kind == "softmax":
        matrix = costs.get(0)
        return swept_scores.class_outcomes(
            decision, cost_table(matrix if isinstance(matrix, dict) else {}, decision.classes)
        )

    def priced(at: int) -> Prices:
        pair = costs.get(at)
        return prices or (Prices(**pair.model_dump()) if isinstance(pair, Costs) else Prices())

    if not isinstance(decision.threshold, tuple):
        return swept_scores.outcomes(0, decision.classes[1], decision.threshold, priced(0))
    pairs = enumerate(zip(decision.classes, decision.threshold, strict=True))
    labels = [swept_scores.outcomes(at, label, threshold, priced(at)) for at, (label, threshold) in pairs]
    return LabelOutcomes(len(swept_scores.scores.actual), labels)


def _traffic_effects(evidence: ScoreEvidence, before: State, after: State) -> list[TrafficEffect | None]:
    """Input values are not kept, so a model can be tried only on traffic that it served or shadowed."""
    if before.decision and (shared := evidence.traffic(list({before.model, after.model}))):
        present = before.decision.decide(shared.predicted[before.model])
        return [_traffic_effect(state, shared, present) for state in (before, after)]
    if before.model == after.model:
        return [None, None]
    return [_traffic_effect(state, evidence.traffic([state.model]), None) for state in (before, after)]


def _traffic_effect(state: State, sample: Sample | None, present: Verdicts | None) -> TrafficEffect | None:
    if state.decision is None or sample is None:
        return None
    return traffic_effect(state.decision, sample.predicted[state.model], sample.weights, present)
