"""The last screen that each person sees, with the code and the link that they have earned."""

from typing import Any, Literal

from ..spec.study import Study
from .links import link_back
from .players import UNDER_WAY, Player, Status

Screen = dict[str, Any]
Reward = Literal["completion", "screened_out"]


def notice(text: str) -> Screen:
    """A screen that shows one of the texts, by its key."""
    return {"screen": "notice", "notice": text}


def reward(player: Player) -> Reward | None:
    """Which of the study's two codes someone is shown. Losing a leader costs a partner nothing."""
    if player.status in (*UNDER_WAY, Status.ERASED):
        return None
    if player.completed or player.status == Status.LEADER_REMOVED:
        return "completion"
    return "screened_out"


def ending(player: Player, study: Study) -> Screen:
    earned = reward(player)
    screen = notice("dropped" if player.status == Status.IDLE else player.status)
    if earned is None:
        return screen
    if player.completed:
        screen = {"screen": "done"}
    if earned == "completion":
        screen |= {"code": study.completion_code}
        screen |= {"link": link_back(study.completion_url, player.id)}
    else:
        screen |= {"code": study.screened_out_code}
        screen |= {"link": link_back(study.screened_out_url, player.id)}
    return screen | {"reward": earned}
