"""Every public name has a docstring that mentions its arguments."""

import inspect
import re
from pathlib import Path

import pytest

import public_api
from rush_env import RushEnv
from rush_env.rules.options import Options

PUBLIC = public_api.exported() | public_api.returned()
# Stable-Baselines3 passes these to a policy itself.
OF_THE_LIBRARY = (
    *("observation_space", "action_space", "lr_schedule"),
    *("optimizer_class", "optimizer_kwargs", "use_sde"),
)


def faults(name, thing):
    text = inspect.getdoc(thing) or ""
    if inspect.isclass(thing):
        for member, value in public_api.members(thing).items():
            yield from faults(f"{name}.{member}", value)
        # Not an inherited one, nor the signature that a dataclass or a named tuple makes up.
        text = "" if (thing.__doc__ or "").startswith(f"{thing.__name__}(") else thing.__doc__
    if thing is Options:  # which refers to it
        text = RushEnv.__doc__
    if not text:
        yield f"{name} has no docstring"
    elif missing := [one for one in arguments(thing) if not re.search(rf"\b{one}\b", text)]:
        yield f"{name} does not mention {', '.join(missing)}"


def arguments(thing):
    """A method with no docstring of its own has that of the library whose interface it fills."""
    is_error = inspect.isclass(thing) and issubclass(thing, BaseException)
    if is_error or not callable(thing) or thing.__doc__ is None:
        return []
    names = inspect.signature(thing).parameters
    return [name for name in names if name not in ("self", "args", "kwargs", *OF_THE_LIBRARY)]


@pytest.mark.parametrize("name", PUBLIC)
def test_it_is_documented(name):
    if callable(PUBLIC[name]):
        assert not list(faults(name, PUBLIC[name]))
    else:  # a constant cannot have a docstring
        assert (
            f"`{name.rpartition('.')[2]}`"
            in (Path(__file__).parents[1] / "docs/api.md").read_text()
        )


def test_what_public_functions_return_is_covered():
    assert {"Result", "Estimate", "Options"} <= {name.rpartition(".")[2] for name in PUBLIC}
