"""Several commands share these options. Typer cannot group options, so a dataclass stands for a group."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import update_wrapper
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from app.cli.failures import ExitCode, Failure

DataDir = Annotated[Path | None, Option(help="The service's data directory. Default: ./linserve-data.")]
Deployment = Annotated[str, Argument(metavar="NAME", help="The deployment.")]
ModelId = Annotated[str, Argument(metavar="MODEL", help="A model's id.")]

_STRING_OR_BARE_POINT = re.compile(r'"(?:\\.|[^"\\])*"|(?P<first>(?<!\d)\.(?=\d))|(?P<last>(?<=\d)\.(?!\d))')
_PADDING: dict[str | None, str] = {"first": "0.", "last": ".0"}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wraps a command so that Typer sees each field of a dataclass parameter as a parameter of its own."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: own[name].annotation for name in own if is_dataclass(own[name].annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def spread(**values: Any) -> None:
        made = {name: groups[name](**{field: values.pop(field) for field in fields[name]}) for name in groups}
        command(**values, **made)

    flat = [each for name in own for each in fields.get(name, {name: own[name]}).values()]
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    update_wrapper(spread, command, assigned=("__name__", "__doc__"))
    spread.__dict__["__signature__"] = signature
    return spread


def given(**values: Any) -> dict[str, Any]:
    """Drops the options that the user left out, so that the service's defaults apply to them."""
    return {name: value for name, value in values.items() if value is not None}


def json_or_text(text: str | None) -> Any:
    """Parses the text as JSON, or else returns it as it is. Unlike JSON, it takes .3 and 3. as numbers."""
    if text is None:
        return None
    padded = _STRING_OR_BARE_POINT.sub(lambda found: _PADDING.get(found.lastgroup, found[0]), text)
    try:
        return json.loads(padded, parse_constant=str)
    except ValueError:
        return text


def pairs(option: str, texts: list[str] | None) -> Mapping[str, str]:
    """Parses the values of a repeatable NAME=VALUE option."""
    if malformed := [text for text in texts or () if "=" not in text]:
        raise Failure(ExitCode.USAGE, f"{option} takes NAME=VALUE, not {malformed[0]!r}.")
    return dict(text.split("=", 1) for text in texts or ())
