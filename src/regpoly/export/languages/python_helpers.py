"""The functions that exported Python calls, by name. An export holds those that it needs."""

import re

_SOURCE = '''
def _is_scalar(value):
    return isinstance(value, str) or not hasattr(value, "__len__")


def _is_missing(value):
    if isinstance(value, str):
        return not value.strip()
    return value is None or str(value) in ("nan", "NaT", "<NA>")


def _number(value):
    """Always floating point: powers of integer arrays would wrap around."""
    if _is_scalar(value):
        return float(value) if isinstance(value, float) or not _is_missing(value) else _math.nan
    import numpy

    return numpy.asarray(value, dtype=float)


def _each(convert, value, *details):
    if _is_scalar(value):
        return convert(value, *details)
    import numpy

    values = numpy.asarray(value, dtype=object if isinstance(value, (list, tuple)) else None)
    return numpy.reshape([convert(item, *details) for item in values.flat], values.shape)


def _where(test, value, other):
    if isinstance(test, bool):
        return value if test else other
    import numpy

    return numpy.where(test, value, other)


def _call(name, value, *others):
    """From math or from NumPy. A result that is too large is infinite, and no error."""
    if isinstance(value, float):
        try:
            return getattr(_math, name)(value, *others)
        except (OverflowError, ValueError):
            return _math.inf
    import numpy

    with numpy.errstate(over="ignore", divide="ignore"):
        return getattr(numpy, {"pow": "power"}.get(name, name))(value, *others)


def _effect(effects, *keys):
    if all(map(_is_scalar, keys)):
        return effects.get(keys, 0.0)
    import numpy

    return numpy.vectorize(lambda *key: effects.get(key, 0.0), otypes=[float])(*keys)


def _level(value, levels, missing, unseen):
    """The number of a level. True stands for "true", and 3 or 3.0 for "3"."""
    if _is_missing(value):
        return missing
    text = str(value)
    others = [text.strip()] if isinstance(value, str) else [text.lower(), text.removesuffix(".0")]
    for spelling in (text, *others):
        if spelling in levels:
            return levels[spelling]
    if unseen is None:
        known = list(levels)[:20]
        raise ValueError(f"{value!r} is not a level that the model knows, such as {known}.")
    return unseen


def _indicator(k, level, share=0.0):
    """1 at the level, its share at an unseen one, and NaN at NaN."""
    return (k == level) + share * (k < 0) + 0.0 * k


def _seconds(value):
    if _is_missing(value):
        return _math.nan
    if str(getattr(value, "dtype", "")).startswith("timedelta"):
        value = value.astype("timedelta64[us]").item()
    return value.total_seconds() if hasattr(value, "total_seconds") else float(value)


def _moment(value):
    """Microseconds since 1970. A moment without a zone is in UTC."""
    from datetime import datetime, timedelta, timezone

    moment = datetime.fromisoformat(str(value).strip())
    moment = moment.replace(tzinfo=moment.tzinfo or timezone.utc)
    return (moment - datetime(1970, 1, 1, tzinfo=timezone.utc)) // timedelta(microseconds=1)


def _clock(value):
    """Microseconds since midnight. The hours may pass 24."""
    if hasattr(value, "total_seconds") or "timedelta" in str(getattr(value, "dtype", "")):
        return round(_seconds(value) * 1e6)
    if str(value)[4:5] == "-":
        return _moment(value)
    hours, minutes, seconds, *_ = (*str(value).split(":"), 0)
    return round((3600 * int(hours) + 60 * int(minutes) + float(seconds)) * 1e6)


def _elapsed(value, read, origin, unit):
    return _math.nan if _is_missing(value) else (read(value) - origin) / unit


def _chosen(k, models, *inputs):
    """What the model numbered k gives, for one k or for an array of them."""
    if _is_scalar(k):
        return models[int(k)](*inputs) if k == k and models[int(k)] else _math.nan
    import numpy

    arrays = (numpy.asarray(x, object if isinstance(x, (list, tuple)) else None) for x in inputs)
    k, *arrays = numpy.broadcast_arrays(k, *arrays)
    results, order = numpy.empty(k.shape), numpy.argsort(k, axis=None)
    for rows in numpy.split(order, numpy.flatnonzero(numpy.diff(k.flat[order])) + 1):
        if len(rows):
            results.flat[rows] = _chosen(k.flat[rows[0]], models, *(x.flat[rows] for x in arrays))
    return results
'''

HELPERS = {re.split("[ (]", text)[1]: text for text in _SOURCE.strip().split("\n\n\n")}
