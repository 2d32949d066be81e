"""Whether a class has an ability, which is a Protocol that lists the members that it needs."""

from functools import cache
from typing import TypeGuard, get_protocol_members


def lacking(owner: type, need: type | str) -> list[str]:
    """What a class lacks of an ability, which is a Protocol or one method's name."""
    members = [need] if isinstance(need, str) else sorted(get_protocol_members(need))
    return [member for member in members if not hasattr(owner, member)]


@cache
def provides(owner: type, ability: type) -> bool:
    """Whether a class has every member of a Protocol."""
    return not lacking(owner, ability)


def has[Ability](instance: object, ability: type[Ability]) -> TypeGuard[Ability]:
    """Whether an object's class has an ability. It is far quicker than `isinstance`."""
    owner: type = type(instance)
    protocol: type = ability
    return provides(owner, protocol)
