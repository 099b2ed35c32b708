"""Measures how often each rule and condition returns when halves of the rows are searched."""

import atexit
import pickle
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from threading import Event, Lock, Thread
from typing import Any, NamedTuple, TypeAlias, TypeVar
from uuid import uuid4

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Numbers
from syflow_widgets.questions import Goal
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.rules.parts import plain_name
from syflow_widgets.search import ruleset
from syflow_widgets.search.options import Options
from syflow_widgets.search.ranges import End
from syflow_widgets.search.request import Found, Request, Stopped
from syflow_widgets.search.split import DataSplit, random_share
from syflow_widgets.session import libraries
from syflow_widgets.session.evaluator import RuleEvaluator
from syflow_widgets.session.searches import Activity, Watch, find_exception, find_more
from syflow_widgets.session.spec import Spec
from syflow_widgets.session.state import Entry, State, label_at, spells_out
from syflow_widgets.table import Feature, OrderedFeature
from syflow_widgets.table.discretizer import SAMPLE_ROWS, Discretizer

Shared = TypeVar("Shared")
Result = TypeVar("Result")
_Unpacked: TypeAlias = tuple[Any, Event]

# The shared value of each run, by its token: in the process that started it, and in a worker.
_started: dict[str, _Unpacked] = {}
_received: dict[str, _Unpacked] = {}
_receiving = Lock()


def run_each(
    function: Callable[[Shared, int, Event], Result],
    shared: Shared,
    count: int,
    n_jobs: int | None,
    stop: Event,
) -> Iterator[Result]:
    """Yield `function(shared, number, stop)` for each number below `count`, in order, with joblib.

    Once `stop` is set it raises `Stopped`: at once in this process, or else at the next result.
    """
    from joblib import Parallel, delayed  # Slow to import.
    from joblib.parallel import get_active_backend

    token, parallel = (
        uuid4().hex,
        Parallel(n_jobs, return_as="generator", batch_size=1, max_nbytes=0),
    )
    backend = get_active_backend()[0]
    is_local = (
        getattr(backend, "uses_threads", False) or backend.effective_n_jobs(parallel.n_jobs) == 1
    )
    # One array is sent only once: joblib maps it into its processes, and Dask scatters it.
    packed = np.frombuffer(b"" if is_local else pickle.dumps(shared, protocol=5), dtype=np.uint8)
    _started[token] = shared, stop
    results = parallel(delayed(_call)(function, token, packed, number) for number in range(count))
    try:
        for result in results:
            if stop.is_set():
                results.throw(Stopped())  # This cancels the other calls.
            yield result
    finally:
        del _started[token]


def _call(
    function: Callable[[Any, int, Event], Result], token: str, packed: Numbers, number: int
) -> Result:
    with _receiving:
        if token not in _started and token not in _received:
            _received.clear()
            _received[token] = pickle.loads(packed.data), Event()
        shared, stop = _started.get(token) or _received[token]
    return function(shared, number, stop)


MOST_RETIRED = 5  # Removed rules would come first again, so a search goes this much deeper.


class Aim(NamedTuple):
    """What a search looks for: any rules, or the exceptions `within` one rule."""

    goal: Goal
    within: Rule

    @classmethod
    def of(cls, state: State, label: str) -> "Aim":
        """Return the search that gave a rule, or for a written rule the search that could."""
        entry, (rule, within, goal) = state.entry(label), state.claims[label]
        if entry.origin != "written" and not state.refined_by(entry):
            return cls(goal, Rule())
        return cls(goal, within if spells_out(rule, within) else Rule())


Resample: TypeAlias = dict[Aim, list[Rule]]


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to repeat a search.

    Attributes:
        counts: For each aim, how many rules are sought, and how many of them stand for written
            ones. Those are sought only while the rules that are found are beyond chance.
        discretizer: The bins that all halves share, if they do.
    """

    spec: Spec
    split: DataSplit
    options: Options
    dropped: tuple[Hashable, ...]
    disliked: tuple[Rule, ...]
    counts: dict[Aim, tuple[int, int]]
    discretizer: Discretizer | None = None

    @classmethod
    def of(cls, state: State) -> "Plan":
        aims = [(Aim.of(state, entry.label), entry.origin == "written") for entry in state.entries]
        listed, counts = Counter(aims), {}
        for aim, _ in aims:
            retired = sum(Aim(each.goal, each.within) == aim for each in state.retired)
            written = listed[aim, True]
            counts[aim] = listed[aim, False] + written + min(retired, MOST_RETIRED), written
        split = state.evaluator.split
        return cls(state.spec, split, state.options, state.dropped, state.disliked, counts)

    def suits(self, state: State) -> bool:
        """Return whether a search in this state would still be the one that was repeated."""
        own = self.split.table.adjusted, self.options, self.dropped, self.disliked
        theirs = state.table.adjusted, state.options, state.dropped, state.disliked
        return self.split.table.frame is state.table.frame and own == theirs


@contextmanager
def _sharing_bins(plan: Plan) -> Iterator[Plan]:
    """Bin a long table once for all halves, and keep it on any GPU until the last is done.

    Bins depend on no target, so a half learns nothing from them of the other rows' targets. A short
    table is binned for each half, since there it matters which values and levels the half has.
    """
    table, rows = plan.split.table, plan.split.search_rows
    if len(rows) < 2 * SAMPLE_ROWS or plan.options.method == "mdl":
        yield plan
        return
    from syflow_widgets.search.syflow.residence import keeping  # It loads torch.

    discretizer = Discretizer(table, rows)
    discretizer.bins(np.arange(table.n_rows))  # Threads then only read it.
    with keeping(discretizer):
        yield replace(plan, discretizer=discretizer)


def resample(plan: Plan, number: int, stop: Event) -> Resample:
    """Search one half of the rows. Each odd half is the complement of the one before it."""
    try:
        half = _half(plan.split, plan.options.seed, number)
    except ValueError:  # The half has next to no target to search.
        return {aim: [] for aim in plan.counts}
    if plan.discretizer:
        half.discretizer = plan.discretizer
    found, evaluator = {}, RuleEvaluator(half)
    for aim, (count, written) in plan.counts.items():
        options = replace(plan.options, **vars(aim.goal))
        state = State(plan.spec, evaluator, options, dropped=plan.dropped, disliked=plan.disliked)
        found[aim] = _search(state, aim, count, _SilentContext(stop, max(count - written, 1)))
    return found


def _half(split: DataSplit, seed: int, number: int) -> DataSplit:
    table = split.table
    random = np.random.default_rng([seed, number // 2, 1])
    left_out = random_share(random.permutation(table.n_rows), 0.5, table.clusters) ^ bool(
        number % 2
    )
    # Rows that the user chose to hold out, such as a later year, stay out of every half.
    if not isinstance(table.holdout, float):
        left_out |= split.held_out
    half = DataSplit(replace(table, holdout=left_out, remote=None), split.seed)
    half.question = split.question  # No half is tested, so none needs models of its own.
    return half


def _search(state: State, aim: Aim, count: int, context: "_SilentContext") -> list[Rule]:
    if not aim.within.conditions:
        *_, state = state, *find_more(state, context, count)
        return [entry.rule for entry in state.entries]
    parent = Entry(context.new_label(), aim.within, "written", aim.goal)
    state = state.with_entry(parent)
    for _ in range(count):
        if (grown := find_exception(state, parent, None, context)) is None:
            break
        state = grown
    return [entry.rule for entry in state.entries[1:]]


class _SilentContext:
    """The `Context` for searches that can be stopped, but are not shown."""

    def __init__(self, stop: Event, unconditional: int) -> None:
        """After so many rules, a search returns only one that is beyond chance."""
        self.labels_used, self._unconditional = 0, unconditional
        self._watch = Watch(Activity("", Rule()), lambda _: None, stop)

    def search(self, request: Request, label: str | None) -> Found | None:
        found = self._watch.run(replace(request, needs_evidence=self._unconditional <= 0))
        self._unconditional -= found is not None
        return found

    def learn(self, request: Request, most: int | None) -> Iterator[tuple[Rule, ...]]:
        return ruleset.learn(request, most, self._watch.check)

    def new_label(self) -> str:
        self.labels_used += 1
        return label_at(self.labels_used - 1)


# The least Cohen's kappa at which two rules count as the same, and as versions of each other.
SAME_RULE, RELATED_RULE = 0.7, 0.4
BOUND_QUANTILES = 0.05, 0.95
ENDS: tuple[End, End] = "lower", "upper"


class ConditionStability(NamedTuple):
    """How a condition fared in the resamples.

    Attributes:
        used: The number of resamples whose closest rule has a condition on the feature.
        ranges: For each bound, the `BOUND_QUANTILES` of where it fell on the feature's axis.
    """

    used: int
    ranges: dict[End, tuple[float, float]]


class RuleStability(NamedTuple):
    """How many resamples `found` a rule again, and how each of its conditions fared."""

    found: int
    conditions: dict[Hashable, ConditionStability]


class _Match(NamedTuple):
    """A resample's closest rule. One that picks just the other rows is the same finding."""

    agreement: float
    rule: Rule
    is_opposite: bool


@dataclass(frozen=True)
class Stability:
    """The resamples done so far, out of the `wanted` number, for the rules with these `aims`."""

    plan: Plan
    aims: dict[str, Aim]
    wanted: int
    resamples: tuple[Resample, ...] = ()

    def of(self, state: State, label: str) -> RuleStability | None:
        """Return a rule's stability, or None if the resamples did not search for such a rule."""
        aim, rule = Aim.of(state, label), state.entry(label).rule
        if not self.resamples or not self.plan.suits(state) or self.aims.get(label) != aim:
            return None
        among = state.mask(aim.within)
        rows = state.mask(rule)[among]
        closest = (_closest(state, rows, among, each[aim]) for each in self.resamples)
        matches = [each for each in closest if each and each.agreement >= RELATED_RULE]
        conditions = {
            each.feature: _of_condition(each, state.table.feature(each.feature), matches)
            for each in rule.conditions
        }
        # Every exception has its parent's conditions, so only the parent's figures say anything.
        if (parent := state.label_of(aim.within)) and (outer := self.of(state, parent)):
            inherited = set(rule.conditions) & set(aim.within.conditions)
            conditions |= {each.feature: outer.conditions[each.feature] for each in inherited}
        return RuleStability(sum(each.agreement >= SAME_RULE for each in matches), conditions)

    def to_frame(self, state: State) -> pd.DataFrame:
        rows, done = [], len(self.resamples)
        for entry in state.entries:
            stability = self.of(state, entry.label)
            for condition in entry.rule.conditions if stability else ():
                assert stability is not None
                used, ranges = stability.conditions[condition.feature]
                feature = state.table.feature(condition.feature)
                bounds = [
                    feature.value_at(ranges[end][j])
                    if end in ranges and isinstance(feature, OrderedFeature)
                    else np.nan
                    for end in ENDS
                    for j in (0, 1)
                ]
                shares = stability.found / done, used / done
                names = entry.label, plain_name(condition.feature), str(condition)
                rows.append((*names, *shares, *bounds))
        columns = ["label", "feature", "condition", "rule_found", "feature_used"]
        columns += [f"{end}_{side}" for end in ENDS for side in ("low", "high")]
        return pd.DataFrame(rows, columns=columns)


def _closest(state: State, rows: Bools, among: Bools, rules: list[Rule]) -> _Match | None:
    matches = []
    for rule in rules:
        other = state.mask(rule)[among]
        matches.append(_Match(_kappa(rows, other), rule, False))
        if len(rule.conditions) == 1:
            matches.append(_Match(_kappa(rows, ~other), rule, True))
    return max(matches, key=lambda each: each.agreement, default=None)


def _kappa(first: Bools, second: Bools) -> float:
    """Return Cohen's kappa, so that two rules do not count as alike merely for being large."""
    own, other = first.mean(), second.mean()
    by_chance = own * (1 - other) + other * (1 - own)
    return float(1 - (first ^ second).mean() / by_chance) if by_chance else 0.0


def _of_condition(
    condition: Condition, feature: Feature, matches: list[_Match]
) -> ConditionStability:
    theirs = [
        (each, match.is_opposite)
        for match in matches
        for each in match.rule.conditions
        if each.feature == condition.feature
    ]
    ranges = {}
    if isinstance(feature, OrderedFeature):
        spans = [feature.span(each)[:: -1 if is_opposite else 1] for each, is_opposite in theirs]
        for j, own in enumerate(feature.span(condition)):
            cuts = sorted(cut for span in spans if (cut := span[j]) is not None)
            if own is not None and cuts:
                low, high = (cuts[round(share * (len(cuts) - 1))] for share in BOUND_QUANTILES)
                ranges[ENDS[j]] = low, high
    return ConditionStability(len(theirs), ranges)


DEFAULT_RESAMPLES = 30


class Resampler:
    """Runs stability checks, one at a time: a new one stops the last.

    Attributes:
        latest: The last check, as far as it has come.
        error: Why the last check in the background failed or was ended.
    """

    def __init__(self, announce: Callable[[], None]) -> None:
        self.latest: Stability | None = None
        self.error: Exception | None = None
        self._announce, self._stop = announce, Event()
        self._stop.set()

    @property
    def is_running(self) -> bool:
        return not self._stop.is_set()

    def run(
        self, state: State, count: int, n_jobs: int | None, tick: Callable[[], object]
    ) -> Stability:
        """Check on this thread, so that its joblib settings apply. `tick` follows each resample."""
        return self._work(*self._begin(state, count), n_jobs, tick)

    def start(self, state: State) -> None:
        """Check in the background."""
        libraries.load(libraries.needed_for(state, searches=True))
        stability, stop = self._begin(state, DEFAULT_RESAMPLES)

        gpu = libraries.chosen_gpu()

        def work() -> None:
            try:
                libraries.choose_gpu(gpu)
                self._work(stability, stop, None, lambda: None)
            except Exception as error:  # Nobody would see it on this thread.
                self.error = error
                self._announce()
            atexit.unregister(finish)

        def finish() -> None:  # It runs at exit, so that torch exits cleanly.
            stop.set()
            thread.join()

        thread = Thread(target=work, name="syflow-resampler", daemon=True)
        atexit.register(finish)
        thread.start()

    def stop(self) -> None:
        self._stop.set()

    def keep_to(self, state: State) -> None:
        """End a running check if this state would no longer run the search that it repeats."""
        if self.is_running and self.latest and not self.latest.plan.suits(state):
            self.error = ValueError("The check was ended, since the search has changed.")
            self.stop()

    def _begin(self, state: State, count: int) -> tuple[Stability, Event]:
        self.stop()
        aims = {entry.label: Aim.of(state, entry.label) for entry in state.entries}
        stability, stop = Stability(Plan.of(state), aims, count), Event()
        self.latest, self.error, self._stop = stability, None, stop
        self._announce()
        return stability, stop

    def _work(
        self, stability: Stability, stop: Event, n_jobs: int | None, tick: Callable[[], object]
    ) -> Stability:
        count = stability.wanted if stability.aims else 0
        try:
            with suppress(Stopped), _sharing_bins(stability.plan) as plan:
                for each in run_each(resample, plan, count, n_jobs, stop):
                    stability = replace(stability, resamples=(*stability.resamples, each))
                    self.latest = stability
                    self._announce()
                    tick()
        finally:
            stop.set()
            self._announce()
        return stability
