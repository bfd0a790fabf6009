"""A change's effect: the old and the new decision, side by side on the same rows."""

from app.deployments.choosing import cost_table
from app.deployments.evidence import Evidence
from app.deployments.rule import RULES, Costs, Rule
from app.deployments.schemas import Effect, Side
from app.deployments.state import State
from app.monitoring.sample import Sample
from models.decision import Decision
from models.effects import ClassOutcomes, LabelOutcomes, Outcomes, Prices, SweptScores
from models.labels import by_label
from models.traffic_effect import TrafficEffect, traffic_effect
from models.verdicts import Verdicts


def effect(evidence: Evidence, before: State | None, after: State, prices: Prices | None = None) -> Effect:
    """Both sides count cost alike: at `prices`, else by the new rule, else by the old, else 1 a mistake."""
    comparable = [state for state in (before, after) if state and _terms(state) == _terms(after)]
    rules = [RULES.validate_python(state.rule) for state in comparable]

    def side(state: State, traffic: TrafficEffect | None) -> Side:
        test = None
        if state.decision and (swept_scores := evidence.test(state.model)):
            its_rules = rules if state in comparable else [RULES.validate_python(state.rule)]
            test = _outcomes(swept_scores, state.decision, its_rules, prices)
        return Side(model=state.model, threshold=state.threshold, test=test, traffic=traffic)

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


def _traffic_effects(evidence: Evidence, before: State, after: State) -> list[TrafficEffect | None]:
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
