"""A preview shows the old and the new policy side by side, on the same rows."""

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
from app.deployments.rule import Costs, Rules
from app.deployments.schemas import Effect, Side
from app.deployments.state import State, StoredRevision, Variant
from app.monitoring.sample import TrafficSample
from models.decisions.effects import ClassOutcomes, LabelOutcomes, Outcomes, Prices, SweptScores
from models.decisions.policies import AnyPolicy
from models.decisions.policies.base import Verdicts
from models.decisions.policies.binary import BinaryPolicy
from models.decisions.policies.multiclass import MulticlassPolicy
from models.decisions.policies.multilabel import MultilabelPolicy
from models.decisions.traffic_effect import TrafficEffect, traffic_effect
from models.errors import Notice
from models.labels import by_label

_CHANGE_SECONDS = 1.0
"""A change is in force before its preview begins, and its answer waits no longer than this for one."""
_TRIAL_SECONDS = 20.0
"""A dry run is asked for its preview alone, so it waits longer."""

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
        return Side(
            model=state.serving.model,
            threshold=state.shown()["threshold"],
            test=None,
            traffic=None,
            warnings=warnings,
        )

    return Effect(before=side(before) if before else None, after=side(after))


def _effect_of_change(
    connection: Connection,
    settings: Settings,
    before: State | None,
    after: StoredRevision,
    prices: Prices | None,
) -> Effect:
    """Each function has its own turns, so a real change that calls this one never waits behind dry runs."""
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
    comparable = [
        state
        for state in (before, after)
        if state and (state.kind, state.classes) == (after.kind, after.classes)
    ]
    rules = [state.rule for state in comparable]

    def side(state: State, traffic: TrafficEffect | None) -> Side:
        test = None
        warnings = []
        try:
            if (policy := state.serving.policy) and (swept_scores := evidence.test(state.serving.model)):
                its_rules = rules if state in comparable else [state.rule]
                test = _outcomes(swept_scores, policy, its_rules, prices)
        except Exception as error:
            problem = as_problem(error)
            warnings.append(Notice(problem.code, f"There are no figures for the test rows. {problem.detail}"))
        return Side(
            model=state.serving.model,
            threshold=state.shown()["threshold"],
            test=test,
            traffic=traffic,
            warnings=warnings,
        )

    old, new = _traffic_effects(evidence, before.serving, after.serving) if before else (None, None)
    return Effect(before=side(before, old) if before else None, after=side(after, new))


def _outcomes(
    swept_scores: SweptScores, policy: AnyPolicy, rules: list[Rules | None], prices: Prices | None
) -> Outcomes | ClassOutcomes | LabelOutcomes:
    """Where several of the `rules` have costs, the last one's count."""
    costs = {
        at: one.costs
        for rule in filter(None, rules)
        for at, one in by_label(rule, policy.classes, "rule").items()
        if one.costs
    }

    def priced(at: int) -> Prices:
        pair = costs.get(at)
        return prices or (Prices(**pair.model_dump()) if isinstance(pair, Costs) else Prices())

    match policy:
        case BinaryPolicy():
            return swept_scores.outcomes(0, policy.classes[1], policy.threshold, priced(0))
        case MulticlassPolicy():
            matrix = costs.get(0)
            table = cost_table(matrix if isinstance(matrix, dict) else {}, policy.classes)
            return swept_scores.class_outcomes(policy, table)
        case MultilabelPolicy():
            pairs = enumerate(zip(policy.classes, policy.thresholds, strict=True))
            labels = [
                swept_scores.outcomes(at, label, threshold, priced(at)) for at, (label, threshold) in pairs
            ]
            return LabelOutcomes(len(swept_scores.scores.actual), labels)


def _traffic_effects(evidence: ScoreEvidence, before: Variant, after: Variant) -> list[TrafficEffect | None]:
    """Input values are not kept, so a model can be tried only on traffic that it served or shadowed."""
    if before.policy and (shared := evidence.traffic(list({before.model, after.model}))):
        present = before.policy.decide(shared.predicted[before.model])
        return [_traffic_effect(variant, shared, present) for variant in (before, after)]
    if before.model == after.model:
        return [None, None]
    return [_traffic_effect(variant, evidence.traffic([variant.model]), None) for variant in (before, after)]


def _traffic_effect(
    variant: Variant, sample: TrafficSample | None, present: Verdicts | None
) -> TrafficEffect | None:
    if variant.policy is None or sample is None:
        return None
    return traffic_effect(variant.policy, sample.predicted[variant.model], sample.weights, present)
