"""How many models are held and found. The rest of regpoly names one by its level and its target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from regpoly.fitted.fitted import Fitted
from regpoly.fitted.stack import Stack
from regpoly.rows.batches import Batch
from regpoly.rows.grouping import spelled
from regpoly.rows.request import Unknown
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.lazy import lazy

Pair = tuple[str | None, str]
"""A level, which is None without `by`, and a target."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Members:
    targets: tuple[str, ...]
    has_targets: bool
    """Whether the targets were given as a list, and so are part of each key."""
    features: tuple[str, ...]
    by: str | None = None
    levels: tuple[str, ...] = ()
    unknown: Unknown = "error"
    built: dict[Pair, Fitted]
    stacks: Mapping[str, Stack] = field(default_factory=dict)
    """For each target, the groups that were solved together."""
    build: Callable[[str, str], Fitted] | None = None
    """Makes the whole model of a group in a stack, while its rows are at hand."""
    reasons: Mapping[Pair, str] = field(default_factory=dict)
    pooled: Mapping[str, Fitted] = field(default_factory=dict)
    samples: Mapping[Pair, Batch] = field(default_factory=dict)
    """Some rows of the first models, where the fit was asked to keep them for pictures."""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of_targets(cls, models: Sequence[Fitted]) -> "Members":
        """Of models that have the same inputs."""
        return cls(
            targets=tuple(model.target for model in models), has_targets=True,
            features=models[0].features, built={(None, model.target): model for model in models},
        )  # fmt: skip

    @lazy
    def pairs(self) -> list[Pair]:
        """The level and the target of each model."""
        every = [(level, t) for level in (self.levels if self.by else [None]) for t in self.targets]
        return [pair for pair in every if pair not in self.reasons]

    @lazy
    def failures(self) -> dict[Any, str]:
        return {self.key_of(pair): why for pair, why in self.reasons.items()}

    @lazy
    def numbers(self) -> dict[str | None, int]:
        """The position of each level."""
        return {level: number for number, level in enumerate(self.levels)}

    def model(self, level: str | None, target: str) -> Fitted:
        """One that was solved in a stack is built when it is first asked for."""
        if (level, target) not in self.built:
            if (stack := self.stack_of(level, target)) is None or level is None:
                raise KeyError(self.key_of((level, target)))
            built = self.build(level, target) if self.build else stack.model(self.numbers[level])
            self.built.setdefault((level, target), built)
        return self.built[level, target]

    def quick(self, level: str | None, target: str) -> Fitted:
        """As `model`, but perhaps without what only the rows can tell."""
        stack = None if (level, target) in self.built else self.stack_of(level, target)
        return self.model(level, target) if stack is None else stack.model(self.numbers[level])

    def entries(self) -> Iterator[tuple[str | None, str, Fitted]]:
        """The level, the target and the model of each."""
        return ((*pair, self.model(*pair)) for pair in self.pairs)

    def distinct(self) -> list[Fitted]:
        """The models that between them have every input and every level of a factor."""
        templates = [stack.template for stack in self.stacks.values()]
        return [*self.built.values(), *templates, *self.pooled.values()]

    def stack_of(self, level: str | None, target: str) -> Stack | None:
        """The stack that holds this model, if one does."""
        stack, number = self.stacks.get(target), self.numbers.get(level)
        return stack if stack is not None and number is not None and stack.solved[number] else None

    def pick(self, text: str) -> Fitted:
        """The model that a command names, as LEVEL, TARGET or LEVEL,TARGET."""
        keys: list[Any] = [text, (text, self.targets[0])][: 1 + (len(self.targets) == 1)]
        keys += [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == ","]
        for key in keys:
            if self.has(pair := self.pair_of(key)):
                return self.model(*pair)
            if pair in self.reasons:
                raise RegpolyError(f"{text!r} could not be fitted: {self.reasons[pair]}")
        keys = list(map(self.key_of, self.pairs))
        names = (",".join(key) if isinstance(key, tuple) else key for key in keys)
        raise RegpolyError(f"there is no model {text!r}. Name one of {listed(names)}.")

    def key_of(self, pair: Pair) -> Any:
        """The key under which a user finds this model."""
        return pair[1] if self.by is None else pair if self.has_targets else pair[0]

    def label_of(self, pair: Pair) -> str:
        """What a message calls this model."""
        level, target = pair
        parts = [f"{self.by} {level!r}"] * bool(level) + [repr(target)] * self.has_targets
        return ", ".join(parts)

    def pair_of(self, key: Any) -> Pair:
        if self.by is None:
            return None, key if isinstance(key, str) else ""
        if not self.has_targets:
            key = key, self.targets[0]
        if not (isinstance(key, tuple) and len(key) == 2 and isinstance(key[1], str)):
            return None, ""
        is_known = isinstance(key[0], str) and key[0] in self.numbers
        return key[0] if is_known else spelled(key[0]), key[1]

    def has(self, pair: Pair) -> bool:
        is_placed = pair[1] in self.targets and (self.by is None or pair[0] in self.numbers)
        return is_placed and pair not in self.reasons
