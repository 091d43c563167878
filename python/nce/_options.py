"""The library's tables of options, as keyword arguments."""

import functools
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from itertools import count, takewhile
from typing import Any, ParamSpec, TypeVar

import numpy as np

from nce._errors import UsageError
from nce._library import Call, Pointer, decode, lib

P = ParamSpec("P")
T = TypeVar("T")


@functools.cache
def rows_of(task: str) -> dict[str, Pointer]:
    table = lib.nce_options_of(task.encode())
    rows = takewhile(lambda row: row.name, (table[i] for i in count()))
    return {decode(row.name): row for row in rows}


def _default(row: Pointer) -> Any:
    text = decode(row.initial)
    return (
        json.loads(text)
        if text[:1].isdigit()
        else {"": None, "yes": True, "no": False}.get(text, text)
    )


def takes_options(task: str, *others: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Turns a function's `**options` into those of the task that it does not name, nor `others`."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        own = dict(inspect.signature(function).parameters)
        rows = {name: row for name, row in rows_of(task).items() if name not in {*own, *others}}
        del own["options"]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_default(row))
            for name, row in rows.items()
        ]
        signature = inspect.signature(function).replace(parameters=[*own.values(), *added])

        @functools.wraps(function)
        def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
            bound = signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            return function(*bound.args, **bound.kwargs)

        lines = [f"    {name}\n        {decode(row.meaning)}\n" for name, row in rows.items()]
        heading = "\n    Other Parameters\n    ----------------\n"
        checked.__doc__ = "".join([function.__doc__ or "", heading, *lines])
        checked.__signature__ = signature  # type: ignore[attr-defined]
        return checked

    return decorate


def _names(value: Any) -> Any:
    """Backquotes keep their commas and spaces."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return value
    return listed(one if "`" in one else f"`{one}`" for one in map(str, value))


def listed(value: Any, mark: str = ",") -> str | None:
    """A mapping or a list, as the command's text."""
    if value is None or isinstance(value, str):
        return value
    if hasattr(value, "items"):
        return mark.join(f"{name}={_names(text)}" for name, text in value.items()) or None
    return mark.join(map(str, value)) or None


def _text(name: str, kind: int, value: Any) -> str | None:
    if isinstance(value, str):
        return value
    if kind == lib.NCE_OPTION_FLAG:
        return "yes" if value else "no"
    if kind == lib.NCE_OPTION_TEXT:
        raise UsageError(f"{name} must be a name, not a {type(value).__name__}")
    if kind < lib.NCE_OPTION_FLAG and not isinstance(value, Iterable):
        raise UsageError(f"{name} must be a text or a list, not {value!r}")
    if kind == lib.NCE_OPTION_NAMES:
        return _names(value) or None
    if kind in (lib.NCE_OPTION_LIST, lib.NCE_OPTION_LINES):
        return listed(value, "," if kind == lib.NCE_OPTION_LIST else ";")
    ends = np.ravel(value).tolist()
    is_range = len(ends) > 2 and all(np.diff(ends) == 1)
    return listed([ends[0], ends[-1]] if is_range else ends, "..") or repr(value)


def set_options(
    call: Call, options: Pointer, task: str, values: Mapping[str, Any], **renamed: str
) -> None:
    """Sets those of `values` that are options. `renamed` gives the caller's own names for some."""
    for name, row in rows_of(task).items():
        own = renamed.get(name, name)
        text = None if values.get(own) is None else _text(own, row.kind, values[own])
        try:
            if text is not None:
                call.do(lib.nce_set_option, options, row.name, call.text(text))
        except UsageError as error:
            raise UsageError(str(error).replace(f"`{name}`", f"`{own}`")) from None
