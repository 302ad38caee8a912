"""Step 4, score: a short sum of named terms, measured on unlabelled records."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import exp, inf, log2

from ilpwrap.containers import LazyDict
from ilpwrap.labels.validation import as_text
from ilpwrap.learner.evidence import single_cost
from ilpwrap.learner.examples import FieldLabel
from ilpwrap.learner.readings import reading_cost
from ilpwrap.learner.resemblance import Surroundings
from ilpwrap.learner.rule import Family, Reading, Rule, has
from ilpwrap.learner.sample import Sample
from ilpwrap.page.equality import key_of
from ilpwrap.page.names import name_words
from ilpwrap.page.nodes import Json, Node
from ilpwrap.page.places import Call
from ilpwrap.page.shapes import Likeness, pattern_of
from ilpwrap.schema import Field, Value
from ilpwrap.vocabulary.predicate import Trait
from ilpwrap.vocabulary.table import VOCABULARY
from ilpwrap.wrapper.engine.combine import Output

WEIGHTS = {
    "cost": -0.16,  # of the literals and the reading
    "named": 0.35,  # the labelled node's label, class or key is the field's name
    "context": 2.0,  # the nodes' surroundings are like the labelled nodes'
    "likeness": 1.2,  # the values look like the labels
    "neighbour": -2.0,  # the nodes stand under another label or header
    "label": -1.5,  # the values are labels, or other text that every page has
    "edges": -0.8,  # a cut starts or ends beside other characters than in the labels
    "ambiguous": -0.15,  # it reads different values where one is wanted
    "constant": -0.5,  # it reads the same text everywhere
    "agreement": 0.7,  # rules that look elsewhere read the same
    "length": 0.25,  # a list has more values
    "strays": -0.6,  # a list has values that are unlike the labelled ones
    "repeats": -1.0,  # a list has values twice
    "taken": -0.6,  # another field reads the same values
}
# A resemblance counts against a rule below the first figure, and no more for it above the second.
CONTEXT_RANGE = 0.5, 0.9
LIKENESS_RANGE = 0.55, 0.9
STRAY_CONTEXT = 0.65
STRAY_LIKENESS = 0.55
VOTE_SHARPNESS = 2.0
COVERAGE = 0.6  # 1 scores the sum over all records, and 0 the mean over those where a rule fires
READING_FACTOR = 1.5
BARE_COST = 1.5
FIRST_COST = 1.2
MOST_JUDGED = 12  # values of one list

LabelKey = tuple[int, Hashable]  # an item's number, and one of its labelled values


@dataclass(eq=False)
class Candidate:
    rule: Rule
    outputs: Sequence[Output]  # for each item
    explained: frozenset[LabelKey]
    seeds: tuple[tuple[int, Node], ...]  # the labelled nodes that it reads
    by_item: dict[int, dict[str, float]]  # the terms, in each unlabelled item where it fires
    terms: dict[str, float] = field(default_factory=dict)
    share: float = 1.0  # of an item's terms in the whole
    # It also picks labelled records' nodes that do not parse, and would report them in `extract`.
    selects_by_type: bool = False

    @property
    def score(self) -> float:
        return round(sum(self.terms.values()), 6)

    def values(self, number: int) -> tuple[Hashable, ...]:
        return tuple(key_of(value) for _, value in self.outputs[number])


class Scorer:
    def __init__(self, sample: Sample, of: Field, examples: Sequence[FieldLabel]) -> None:
        self.sample, self.field, self.examples = sample, of, examples
        labelled = {example.number for example in examples if example.wanted is not None}
        self.unlabelled = [n for n in range(len(sample.items)) if n not in labelled]
        self.likeness = Likeness(as_text(v) for each in examples for v in each.values.values())
        self.words = words_in(of.name)
        self.place_costs = {
            (place.node, place.source): place.cost
            for each in examples
            for bag in (*each.bags.values(), *each.earlier.values())
            for place in reversed(bag)
        }
        self.labels = {key for each in examples for key in each.values}
        # Where the labelled values are set as labels themselves, that look says nothing.
        is_set_so = any(sample.evidence.is_cue(v) for e in examples for v in e.values.values())
        self.is_cue: LazyDict[Value, bool] = LazyDict(
            lambda value: not is_set_so and sample.evidence.is_cue(value)
        )
        self.is_template = LazyDict(sample.evidence.is_template)
        self.reading_costs: LazyDict[Reading, float] = LazyDict(
            lambda reading: reading_cost(reading, sample.evidence)
        )
        self.named = LazyDict(self.name_match)
        self.surroundings: dict[Hashable, Surroundings] = {}
        self.judged: dict[Hashable, Candidate | None] = {}

    def candidate(self, rule: Rule, examples: Sequence[FieldLabel]) -> Candidate | None:
        """None if the rule contradicts these labels, or explains none."""
        picks = self.sample.picks(rule)
        key = (rule.family, picks, rule.reading, rule.first, len(examples))
        if key not in self.judged:
            self.judged[key] = self.judge(rule, examples)
        if (like := self.judged[key]) is None:
            return None
        terms = like.terms | self.prior(rule, like.seeds)
        if (
            rule.reading[-1].name == "split"
            and like.terms.get("length")
            and not like.terms["strays"]
        ):
            # A separator that other records do have needs no more excuse.
            terms["cost"] -= WEIGHTS["cost"] * self.reading_cost(rule.reading[-1:])
        return replace(like, rule=rule, terms=terms)

    def locating_cost(self, rule: Rule) -> float:
        costs = self.sample.evidence.costs
        cost: float = sum(sorted(costs[test] for test in rule.tests))
        # A tag alone is weak evidence, unless it says what the element is.
        if not (rule.tests or is_telling(rule)):
            cost += BARE_COST - 0.5 * (self.sample.in_record and len(rule.reading) < 2)
        return cost + VOCABULARY[rule.family.generator.name].cost + FIRST_COST * rule.first

    def reading_cost(self, reading: Reading) -> float:
        cost: float = self.reading_costs[reading]
        return READING_FACTOR * cost

    def prior(self, rule: Rule, seeds: Sequence[tuple[int, Node]]) -> dict[str, float]:
        cost = self.locating_cost(rule) + self.reading_cost(rule.reading)
        source = rule.reading[0]
        cost += READING_FACTOR * min(self.place_costs.get((n, source), 0.0) for _, n in seeds)
        if rule.family.looks_back or (self.field.many and len(set(seeds)) == len(seeds)):
            for test in rule.tests:
                steps = (*test.path[:1], test.name)
                cost += single_cost(steps[0]) or 0.4 * single_cost(test.name)
        return weighted(cost=cost, named=self.named[rule.family, seeds[0][1], source])

    def name_match(self, key: tuple[Family, Node, Call]) -> float:
        """How nearly the page calls this node what the user calls the field."""
        family, node, source = key
        evidence = self.sample.evidence
        names = [str(constant) for constant in source.constants]
        for path, name in evidence.questions(family.kind, False):
            if has(name, Trait.NAMES_FIELD) and (not path or path == ("parent",)):
                names += [found[-1] for found in evidence.constants(path, name, None, node)]
        names += [node.key] if isinstance(node, Json) else []
        said = [words_in(name) for name in names if len(name) < 60]
        return max((len(self.words & s) / len(self.words | s) for s in said if s), default=0.0)

    def could_rival(self, best: Candidate | None, cost: float, margin: float) -> bool:
        """Whether a rule of this cost would come near the best, if it read every record well."""
        if best is None:
            return True
        perfect = weighted(context=within(1, CONTEXT_RANGE), likeness=within(1, LIKENESS_RANGE))
        bound = sum(perfect.values()) * self.share(len(self.unlabelled)) * len(self.unlabelled)
        bound += best.terms.get("length", 0.0) + 0.25 * self.field.many
        bound += max(best.terms["named"], WEIGHTS["named"] / 2)
        return bound + WEIGHTS["cost"] * cost + margin > best.score

    def reach(self, rule: Rule) -> int:
        picks = self.sample.picks(rule)
        most = inf if self.field.many or rule.first else 1
        return sum(0 < len(picks[number]) <= most for number in self.unlabelled)

    def judge(self, rule: Rule, examples: Sequence[FieldLabel]) -> Candidate | None:
        explained, seeds, wrong, repeats = set(), [], 0, 0.0
        for example in examples:
            output = self.sample.output(rule, example.number, self.field.many)
            keys = Counter(key_of(value) for _, value in output)
            if not is_allowed(keys, output, example):
                wrong += 1
                if wrong > self.sample.evidence.settings.noise:
                    return None
            elif example.wanted:
                explained |= {(example.number, key) for key in keys}
                seeds += [(example.number, node) for node, _ in output]
                if self.field.many and output:
                    repeats = max(repeats, (keys - example.wanted).total() / len(output))
        if not explained:
            return None
        outputs = [
            self.sample.output(rule, n, self.field.many) for n in range(len(self.sample.items))
        ]
        by_item = self.measure(rule, outputs, seeds)
        candidate = Candidate(rule, outputs, frozenset(explained), tuple(seeds), by_item)
        candidate.selects_by_type = any(self.sample.has_misfit(rule, n) for n in dict(seeds))
        sums: dict[str, float] = defaultdict(float)
        for terms in by_item.values():
            for name, value in terms.items():
                sums[name] += value
        fired = sum("context" in terms for terms in by_item.values())
        share = candidate.share = self.share(fired)
        candidate.terms = {name: value * share for name, value in sums.items()}
        if "ambiguous" in sums:
            candidate.terms["ambiguous"] = sums["ambiguous"] / len(self.unlabelled)
        constant = self.constancy(rule, outputs, seeds) * fired * share
        candidate.terms |= weighted(repeats=repeats, constant=constant)
        if "length" in sums:
            # Even if few records have a longer list, the rule that reads it all is the right one.
            candidate.terms["length"] = (sums["length"] * share * WEIGHTS["length"]) ** 0.5
        return candidate

    def share(self, fired: int) -> float:
        """The weight of each record where a rule fires. Firing everywhere is not the aim."""
        return float(1 / (fired + 0.3) ** (1 - COVERAGE) / (len(self.unlabelled) + 0.3) ** COVERAGE)

    def measure(
        self, rule: Rule, outputs: Sequence[Output], seeds: list[tuple[int, Node]]
    ) -> dict[int, dict[str, float]]:
        sample, many, source = self.sample, self.field.many, rule.reading[0]
        distinct = seeds if many else list(dict(reversed(seeds)).items())
        key = (rule.family, tuple(distinct))
        if key not in self.surroundings:
            self.surroundings[key] = Surroundings(
                sample.evidence,
                rule.family,
                [(sample.items[number], node) for number, node in distinct],
                in_record=sample.in_record,
                many=(many and len(rule.reading) == 1) or len(distinct) > len(self.examples),
            )
        around = self.surroundings[key]
        is_cut = len(rule.reading) > 1 and source.name != "script_text"
        sources = Likeness(sample.texts[source, node] for _, node in seeds) if is_cut else None
        sides = {
            side
            for number, _ in seeds[:MOST_JUDGED]
            for node, value in (outputs[number] if is_cut else ())
            for side in enumerate(edges(sample.texts[source, node], value))
        }
        by_item = {}
        for number in self.unlabelled:
            if not (output := outputs[number]):
                continue
            if not many and len(output) > 1:
                by_item[number] = weighted(ambiguous=1)
                continue
            judged = output[:: -(-len(output) // MOST_JUDGED)]
            context = neighbour = likeness = label = odd_edges = strays = 0.0
            for node, value in judged:
                alike, other = around.judge(sample.items[number], node)
                like = self.likeness[as_text(value)]
                if sources is not None:
                    # A pattern's output always looks right, so its source is judged too.
                    text = sample.texts[source, node]
                    like = 0.6 * like + 0.4 * sources[text]
                    if rule.reading[-1].name != "split":
                        found = enumerate(edges(text, value))
                        odd_edges += any(side[1] and side not in sides for side in found)
                context += within(alike, CONTEXT_RANGE)
                likeness += within(like, LIKENESS_RANGE)
                neighbour += other
                strays += (alike < STRAY_CONTEXT or like < STRAY_LIKENESS or other > 0.5) / len(
                    judged
                )
                label += self.is_cue[value] or 0.5 * (
                    alike < 0.85 and not many and self.is_template[value]
                )
            by_item[number] = weighted(
                1 / len(judged),
                context=context,
                likeness=likeness,
                neighbour=neighbour,
                label=label,
                edges=odd_edges,
            )
            if many:
                distinct_values = len({value for _, value in output})
                by_item[number] |= weighted(
                    length=min(log2(max(1.0, distinct_values * (1 - strays))), 3),
                    strays=strays * (len(output) > 1),
                    repeats=0.5 * (1 - distinct_values / len(output)),
                )
        return by_item

    def constancy(
        self, rule: Rule, outputs: Sequence[Output], seeds: list[tuple[int, Node]]
    ) -> float:
        """Near 1 if the values, and the texts that they come from, are always the labelled ones."""
        texts, source = self.sample.texts, rule.reading[0]
        labelled = {texts[source, node] for _, node in seeds}
        read = [each for number in self.unlabelled for each in outputs[number][:MOST_JUDGED]]
        same_texts = sum(texts[source, node] in labelled for node, _ in read)
        same_values = sum(key_of(value) in self.labels for _, value in read)
        return sum((same / (len(read) or 1)) ** 3 for same in (same_texts, same_values)) / 2

    def add_agreement(self, candidates: Sequence[Candidate], voters: Iterable[Candidate]) -> None:
        """Each labelled place has one vote in each item, which its best rule there casts."""
        voters = sorted(voters, key=lambda each: -each.score)
        best = voters[0].score
        votes: dict[int, dict[Hashable, float]] = {n: defaultdict(float) for n in self.unlabelled}
        strength: dict[Hashable, float] = {}
        own: dict[tuple[int, Node], float] = {}
        for voter in voters:
            place = self.sample.innermost(voter.seeds[0][1], voter.rule.reading[0])
            weight = exp(VOTE_SHARPNESS * (voter.score - best))
            strength.setdefault(place, weight)
            for number, terms in voter.by_item.items():
                if (number, place) not in own and sum(terms.values()) > 0:
                    votes[number][voter.values(number)] += weight
                    own[number, place] = weight
        total = sum(strength.values())
        shares: dict[int, float] = {}
        for each in candidates:
            if id(each.outputs) not in shares:
                place, share = self.sample.innermost(each.seeds[0][1], each.rule.reading[0]), 0.0
                for number in each.by_item:
                    vote = votes[number].get(values := each.values(number), 0.0)
                    # Places that all still say what the label said prove nothing by agreeing.
                    is_stale = not self.sample.in_record and self.labels.issuperset(values)
                    share += min(vote, own.get((number, place), 0.0)) if is_stale else vote
                shares[id(each.outputs)] = share / total * each.share
            each.terms |= weighted(agreement=shares[id(each.outputs)])


def is_allowed(keys: Counter[Hashable], output: Output, example: FieldLabel) -> bool:
    if not example.rejected.isdisjoint(keys):
        return False
    if example.picked and output and example.picked.isdisjoint(node for node, _ in output):
        return False
    return example.wanted is None or all(key in example.wanted for key in keys)


def words_in(name: str) -> set[str]:
    return {word.removesuffix("s") for word in name_words(name) if not word.isdigit()}


def edges(text: str, value: Value) -> tuple[str, str]:
    """The kind of character on each side of a value in its text."""
    before, _, after = text.partition(value) if isinstance(value, str) else ("", "", "")
    return pattern_of(before.rstrip()[-1:]), pattern_of(after.lstrip()[:1])


def is_telling(rule: Rule) -> bool:
    test = rule.family.test
    return test is not None and (test.name == "key" or test.constants[0] in ("h1", "title", "time"))


def within(resemblance: float, bounds: tuple[float, float]) -> float:
    return min(resemblance, bounds[1]) - bounds[0]


def weighted(scale: float = 1.0, /, **terms: float) -> dict[str, float]:
    return {name: scale * WEIGHTS[name] * value for name, value in terms.items()}
