"""Runs the measures and the rules over a Transaction until nothing changes."""

import logging
from collections.abc import Callable
from functools import partial

from kg.index.indexes import Indexes
from kg.infer.measures.anomalies.step import list_open, measure_anomalies
from kg.infer.measures.compliance import assess_facets
from kg.infer.measures.contracts.step import judge_contracts
from kg.infer.measures.contracts.withholding import withhold_clauses
from kg.infer.measures.copies import measure_copies
from kg.infer.measures.descriptions import adopt_descriptions
from kg.infer.measures.documentation.step import apply_documentation
from kg.infer.measures.domains.definitions import read_definitions
from kg.infer.measures.domains.steps import DomainSteps
from kg.infer.measures.folders import mark_folders
from kg.infer.measures.groupings import measure_groupings
from kg.infer.measures.joins.links import measure_joins
from kg.infer.measures.processes import mark_pairwise
from kg.infer.measures.similarity.step import measure_similarity
from kg.infer.measures.totals import count_totals
from kg.infer.measures.versions.inherited_notes import hand_on_notes
from kg.infer.measures.versions.moves import follow_moves
from kg.infer.measures.versions.numbers import number_versions
from kg.infer.measures.versions.series import measure_series
from kg.infer.reasoner.policy import twins_of
from kg.infer.reasoner.reasoner import Reasoner, RuleStep
from kg.infer.rejections import withdraw_rejected, without_rejected
from kg.model.change import Change
from kg.model.delta import Delta, combined
from kg.model.errors import BadInput, InferenceFailed, KgError, StoreError
from kg.rdf.vocabulary import KG
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView
from kg.store.state.clauses import WithheldClauses
from kg.store.state.crawl_state import CrawlState

Step = Callable[[GraphView, Delta], Change]
"""It is given the graph as it is now, and what others have changed since it last ran."""

MOST_ROUNDS = 10
RULES = "rules"


class Inference:
    def __init__(self, reasoner: Reasoner, indexes: Indexes, crawls: CrawlState, clauses: WithheldClauses) -> None:
        self._reasoner, self._indexes, self._crawls, self._clauses = reasoner, indexes, crawls, clauses

    def steps(self, rules: RuleStep) -> list[tuple[str, Step]]:
        """List one round. The rules run twice in it, so that a new file's similarity is measured with its Domains."""
        indexes, domains = self._indexes, DomainSteps(self._indexes, self._crawls)
        return [
            ("rejections", withdraw_rejected),
            ("moves", partial(follow_moves, settings=self._reasoner.settings)),
            ("descriptions", adopt_descriptions),
            ("pairwise", mark_pairwise),
            ("copies", measure_copies),
            ("domain definitions", read_definitions),
            ("domain evidence", domains.measure),
            ("series", partial(measure_series, indexes=indexes)),
            (RULES, rules),
            ("notes of full copies", partial(hand_on_notes, index=indexes.series)),
            ("domains", domains.choose),
            ("personal values", domains.withhold),
            ("joins", partial(measure_joins, indexes=indexes)),
            ("similarity", partial(measure_similarity, indexes=indexes)),
            ("anomalies", measure_anomalies),
            (RULES, rules),
            ("open anomalies", list_open),
            ("version numbers", number_versions),
            ("totals", count_totals),
            ("facets", partial(assess_facets, paths=indexes.paths)),
            ("documentation", partial(apply_documentation, paths=indexes.paths)),
            ("folders", partial(mark_folders, paths=indexes.paths)),
            ("groupings", measure_groupings),
            ("personal clauses", partial(withhold_clauses, kept=self._clauses)),
            ("contracts", judge_contracts),
        ]

    def run(self, tx: Transaction, change: Change, *, lenient: bool = False) -> list[str]:
        """Add all that follows to a Transaction, or raise. If `lenient`, go on without what fails, and warn."""
        tx.revisit(change.revisit)
        tx.revisit(twins_of(tx.view, tx.moved))
        rules = RuleStep(self._reasoner, tx, change.rederive)
        progress, steps, warnings = _Progress(tx), self.steps(rules), list[str]()
        for _ in range(MOST_ROUNDS):
            changing = dict[str, None]()
            for name, step in list(steps):
                try:
                    changing |= {name: None} if (name, step) in steps and progress.run(name, step) else {}
                except StoreError:
                    raise
                except Exception as error:
                    if not lenient:
                        raise _failure(name, error) from error
                    warnings.append(f"stored without some inference: {_failure(name, error).cause}")
                    steps = [each for each in steps if each[0] != name]
            if not changing:
                return warnings
        last_rules = sorted(set(rules.concluded[len(rules.concluded) // 2 :]))
        cause = f"inference did not settle in {MOST_ROUNDS} rounds: the steps {', '.join(changing)} kept changing"
        cause += f", with the rules {', '.join(last_rules)}" if last_rules else ""
        if lenient:
            return [*warnings, f"stored without some inference: {cause}"]
        raise InferenceFailed(cause, "Nothing was stored. Look for a rule whose conclusion undoes its own conditions.")


class _Progress:
    """Remembers how much of a Transaction each step has seen."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._seen: dict[str, int] = {}
        self._unforeseen = Delta()

    def run(self, name: str, step: Step) -> bool:
        """Run a step and apply its Change. Returns whether that changed anything."""
        tx, start = self._tx, self._tx.position
        delta = tx.changes_since(self._seen.get(name, 0))
        change = step(tx.view, combined([self._unforeseen, delta]) if name == RULES else delta)
        tx.apply(without_rejected(tx.view, change))
        tx.revisit(change.revisit)
        self._seen[name] = tx.position
        if name == RULES:
            # A conclusion can outrank a measured value, or let one come back, and the rules must hear of that.
            # So must they of the parents that they concluded, which may close or open a cycle.
            effect = tx.changes_since(start)
            named = {statement for _, statement in (*change.add, *change.remove) if statement[1] != KG.upstream}
            self._unforeseen = Delta(*([s for s in some if s not in named] for some in (effect.added, effect.removed)))
        return tx.position > start


def _failure(name: str, error: Exception) -> KgError:
    if isinstance(error, BadInput):
        return error
    logging.getLogger(__name__).info("the step %s failed", name, exc_info=error)
    cause = error.cause if isinstance(error, KgError) else f"{type(error).__name__}: {error}"
    remedy = "Nothing was stored. Look for an odd value in what you wrote, and report this as a fault of lake-kg."
    return InferenceFailed(f"inference failed in the step {name!r} ({cause})", remedy)
