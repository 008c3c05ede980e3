"""The file of many models: JSON that holds each as its own model file would."""

import os
from typing import Literal

import msgspec

from regpoly.axes import Number
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.members import Members
from regpoly.fitted.stack import FACTOR, FACTS, INPUT_FACTS, Stack
from regpoly.storage.files import MODELS_FORMAT, decoded, encoded
from regpoly.storage.privacy import folder_remover
from regpoly.support import progress
from regpoly.support.atomic import replacing
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_MODEL_BYTES, MAX_MODELS_IN_FULL
from regpoly.support.packed import floats, pack
from regpoly.terms import covering

VERSION = 1


class _Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class _Member(_Part, frozen=True):
    level: str | None
    """None for a model of all the rows."""
    model: msgspec.Raw


class _Failure(_Part, frozen=True):
    level: str | None
    target: str
    reason: str


class _Stack(_Part, frozen=True):
    template: msgspec.Raw
    facts: bytes
    inputs: bytes
    parts: bytes


class _File(_Part, frozen=True):
    format: str
    version: int
    targets: tuple[str, ...]
    has_targets: bool
    features: tuple[str, ...]
    by: str | None
    levels: tuple[str, ...]
    unknown: Literal["error", "average", "nan"]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    failures: tuple[_Failure, ...]
    members: tuple[_Member, ...]
    stacks: tuple[_Stack, ...]


def write(path: str | os.PathLike[str], models: Members) -> None:
    in_full = len(models.pairs) <= MAX_MODELS_IN_FULL
    pairs = [pair for pair in models.pairs if in_full or models.stack_of(*pair) is None]
    progress.listener.stage("Saving")
    members = [(level, models.model(level, target)) for level, target in pairs]
    members += [(None, model) for model in models.pooled.values()]
    stacks = [
        _Stack(_raw(stack.template), pack(stack.facts), pack(stack.inputs), pack(stack.parts))
        for stack in (() if in_full else models.stacks.values())
    ]
    bare = folder_remover(model.info.reading for model in models.distinct())
    file = _File(
        MODELS_FORMAT, VERSION, models.targets, models.has_targets, models.features, models.by,
        models.levels, models.unknown, tuple(map(bare, models.warnings)),
        tuple(map(bare, models.notes)),
        tuple(_Failure(*pair, bare(reason)) for pair, reason in models.reasons.items()),
        tuple(_Member(level, _raw(model)) for level, model in members), tuple(stacks),
    )  # fmt: skip
    parts = msgspec.structs.asdict(file).items()
    lines = [b' "%s": %s' % (name.encode(), msgspec.json.encode(part)) for name, part in parts]
    if (size := sum(map(len, lines))) > MAX_MODEL_BYTES - 100:
        raise RegpolyError(
            f"{path} takes {size / 2**20:,.0f} MiB; the limit is {MAX_MODEL_BYTES >> 20:,} MiB. "
            "Fit fewer groups at a time, or fewer terms."
        )
    with replacing(path) as draft:
        draft.write_bytes(b"{\n" + b",\n".join(lines) + b"\n}\n")


def _raw(model: Fitted) -> msgspec.Raw:
    return msgspec.Raw(encoded(model).strip())


def decoded_models(content: bytes, name: str) -> Members:
    try:
        version = msgspec.json.decode(content, type=dict[str, msgspec.Raw]).get("version", b"0")
        if (number := msgspec.json.decode(version, type=int)) > VERSION:
            raise RegpolyError(
                f"{name} has format version {number}, from a newer regpoly; this one reads up to "
                f"version {VERSION}. Upgrade regpoly."
            )
        return _members_of(msgspec.json.decode(content, type=_File), name)
    except RegpolyError:
        raise
    except (msgspec.DecodeError, ValueError, RecursionError, OverflowError) as error:
        raise RegpolyError(
            f"{name} is damaged, or is not a file of regpoly models ({error}). "
            "Restore it from a copy, or fit the models again."
        ) from None


def _members_of(file: _File, name: str) -> Members:
    def model_of(raw: msgspec.Raw) -> Fitted:
        model = decoded(bytes(raw), name)
        known = model.target in file.targets and set(model.features) <= set(file.features)
        _check(known, "a model is of other columns")
        return model

    members = {
        (member.level, m.target): m for member in file.members for m in [model_of(member.model)]
    }
    pooled = {t: members.pop((None, t)) for t in file.targets if file.by and (None, t) in members}
    stacks = [_stack_of(model_of(stack.template), stack, file) for stack in file.stacks]
    models = Members(
        targets=file.targets, has_targets=file.has_targets, features=file.features, by=file.by,
        levels=file.levels, unknown=file.unknown, built=members, pooled=pooled,
        stacks={stack.template.target: stack for stack in stacks}, warnings=file.warnings,
        reasons={(failure.level, failure.target): failure.reason for failure in file.failures},
        notes=file.notes,
    )  # fmt: skip
    _check(file.version == VERSION and bool(models.pairs), "it holds no model")
    _check(file.has_targets or (file.by is not None and len(file.targets) == 1), "its keys clash")
    for names in (file.targets, file.features, file.levels):
        _check(len(set(names)) == len(names), "a name is repeated")
    _check(members.keys() <= set(models.pairs), "a model has no place")
    _check(all(p in members or models.stack_of(*p) for p in models.pairs), "a model is missing")
    kinds = {(column.name, type(column)) for model in models.distinct() for column in model.columns}
    _check(len(kinds) == len(dict(kinds)) == len(file.features), "the models' inputs disagree")
    return models


def _stack_of(template: Fitted, saved: _Stack, file: _File) -> Stack:
    spread, count = template.uncertainty.spread, len(file.features)
    is_plain = all(isinstance(column, Number) for column in template.columns)
    _check(is_plain and template.features == file.features, "a stack has other inputs")
    if spread is None or template.uncertainty.sigma is None or file.by is None:
        raise ValueError("a stack has no terms")
    terms, groups = covering(spread.monomials, count, closed=True)[0], len(file.levels)
    stack = Stack(
        template,
        terms,
        floats(saved.facts).reshape(groups, FACTS),
        floats(saved.inputs).reshape(groups, INPUT_FACTS, count),
        floats(saved.parts).reshape(groups, FACTOR + len(terms), len(terms)),
    )
    _check(stack.is_sound(), "a stack's numbers are wrong")
    return stack


def _check(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
