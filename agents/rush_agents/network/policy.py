"""Policies for Stable-Baselines3. Saved models name this module, so its path must stay."""

import functools
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rush_agents.network import inference
from rush_agents.network.cards import CARD_ENCODER
from rush_agents.network.inference import VALUE_UNIT, Encoder, Ops, Scorer, Tensors
from rush_agents.network.kinds import (
    CANDIDATES,
    KINDS,
    scorer_layers,
    slot_encoder,
    with_extra_features,
)
from rush_agents.network.weights import MAX_WIDTH, Weights
from rush_env import RushEnv, SlotLayout
from rush_env.assist.layout import Choices
from rush_env.engine.decoder import as_masks, decoded
from rush_env.engine.jit import kernel
from rush_env.engine.moves import find_moves, write_mask
from rush_env.engine.state import Mask, Tables
from rush_env.envs.batch import ASSISTED_REWARD_SCALE
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.moves import NUM_ACTIONS
from rush_env.rules.observation import COUNTS_SIZE, OBSERVATION_SIZE
from rush_env.rules.options import Options, whole_number

with needs_extra("train", "a Stable-Baselines3 policy"):
    import torch
    from sb3_contrib.common.maskable.distributions import MaskableDistribution
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.type_aliases import Schedule
    from torch import Tensor, nn

Space = spaces.Space[Any]
_NEVER = -1e9  # the logit of an empty slot


@kernel
def _write_masks(tables: Tables, masks: Mask) -> None:
    for game in range(len(tables)):
        find_moves(tables[game])
        write_mask(tables[game], masks[game])


def legal_actions(obs: Any, stock_moves: bool) -> Mask:
    """The masks of a batch of unassisted observations."""
    tables, masks = decoded(obs, None).tables, np.zeros((len(obs), NUM_ACTIONS), np.int8)
    tables["stock_moves"] = stock_moves
    _write_masks(tables, masks)
    return masks


class _Scores(NamedTuple):
    """A column for each position, and a slot for each of its candidates.

    Torch takes a softmax down short columns many times as fast as along short rows.
    """

    actions: Tensor
    probs: Tensor
    log_probs: Tensor
    values: Tensor

    def of_actions(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Each action's log probability, and each slot's share of it: a draw may fill several."""
        taken = self.log_probs.masked_fill(self.actions != actions, _NEVER)
        # This is `logsumexp`, which is slow where its terms underflow.
        return taken.amax(0) - taken.log_softmax(0).amax(0), taken.detach().softmax(0)


class ScorerPolicy(MaskableActorCriticPolicy):
    """`Scorer` in torch. It reads the game through `encoder`, or a subclass's `encoder_for`."""

    latest: tuple[Choices, Tensor]  # what `forward` last scored, and its `probs`, for a buffer
    hidden_dtype = torch.float32
    _reads: Encoder
    _has_stock_moves: bool | None = None  # None until it has been given masks

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        lr_schedule: Schedule,
        width: int = 128,
        reward_scale: float = 1.0,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        use_sde: bool = False,  # PPO and A2C pass it; it means nothing for discrete actions
        encoder: Encoder | None = None,
    ) -> None:
        self.encoder = encoder or self.encoder_for(observation_space, action_space)
        if not reward_scale > 0:
            raise RushError(f"reward_scale must be above zero, not {reward_scale}")
        self.width = whole_number("width", width, least=2, most=MAX_WIDTH)
        self.reward_scale = reward_scale
        optimizer: Any = {"optimizer_class": optimizer_class, "optimizer_kwargs": optimizer_kwargs}
        self._given: dict[str, Any] = optimizer | {"encoder": encoder}
        super().__init__(observation_space, action_space, lr_schedule, **optimizer)

    def encoder_for(self, observation_space: Space, action_space: Space) -> Encoder:
        """How to read `observation_space` and `action_space`, or an error if it cannot."""
        shapes = (OBSERVATION_SIZE,), (COUNTS_SIZE,)
        if observation_space.shape not in shapes or action_space != spaces.Discrete(NUM_ACTIONS):
            wanted = "the unassisted game's own observations and actions"
            raise RushError(f"{type(self).__name__} needs {wanted}")
        return self._reads

    def _build(self, lr_schedule: Schedule) -> None:
        for name, (outputs, inputs) in scorer_layers(self.encoder, self.width).items():
            self.add_module(name, nn.Linear(inputs, outputs, bias=name != "move"))
            self.init_weights(getattr(self, name), gain=0.01 if name in ("value", "head") else 1)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = ("observation_space", "action_space", "width", "reward_scale")
        own = {name: getattr(self, name) for name in names}
        return own | self._given | {"lr_schedule": self._dummy_schedule}

    def network(self) -> Scorer:
        """A copy of the network as it is now, which runs without torch."""
        return Scorer(tensors_of(self), self.encoder)

    def _choices(self, obs: Any, masks: Any) -> Choices:
        """`obs` is a batch of observations, or their `Choices` if the caller has those already."""
        if isinstance(obs, Choices):
            return obs
        obs, masks = (x.cpu().numpy() if isinstance(x, Tensor) else x for x in (obs, masks))
        # Stable-Baselines3 asks for values without masks. An observation does not say whether
        # its game has stock moves, but the masks given so far do.
        if self.encoder.actions == NUM_ACTIONS and masks is None:
            masks = legal_actions(obs, self._has_stock_moves is not False)
        elif self.encoder.actions == NUM_ACTIONS and not self._has_stock_moves:
            plain = legal_actions(obs, stock_moves=False)
            self._has_stock_moves = bool((as_masks(masks, *plain.shape) > plain).any())
        return self.encoder.choices(obs, masks)

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        layer = getattr(self, name)
        kind = torch.float32 if name in ("value", "head") else self.hidden_dtype
        weight, bias = layer.weight, None if layer.bias is None else layer.bias.to(kind)
        if name in self.encoder.scales:  # scaling the weights is cheaper than scaling the rows
            weight = weight / weight.new_tensor(self.encoder.scales[name])
        if name == "move" and weight.is_cpu and kind is torch.float32 and not weight.requires_grad:
            rows, zeros = weight.T.contiguous().numpy(), np.zeros(self.width, np.float32)
            return torch.from_numpy(inference.affine(inputs.numpy(), rows, zeros))  # skips zeros
        return nn.functional.linear(inputs.to(kind), weight.to(kind), bias)

    def _score(self, obs: Any, masks: Any) -> _Scores:
        tables, starts, moves, actions = self._choices(obs, masks)
        counts = np.diff(starts)
        games, slots, owners = len(counts), int(counts.max()), inference.owners_of(counts)
        places = (np.arange(len(owners)) - starts[owners]) * games + owners
        if self.hidden_dtype is torch.bfloat16:
            # oneDNN compiles and keeps a kernel for each shape, so let there be few shapes.
            padding = 0, -len(owners) % 256
            moves, owners = np.pad(moves, (padding, (0, 0))), np.pad(owners, padding)
        tensor = functools.partial(torch.as_tensor, device=self.device)

        def spread(values: Tensor, blank: float) -> Tensor:
            blanks = values.new_full((slots * games,), blank)
            return blanks.scatter(0, tensor(places), values[: len(places)]).view(slots, games)

        ops = Ops(self._linear, torch.relu_, lambda values, rows: values.index_select(0, rows))
        logits, values = inference.score_moves(ops, *map(tensor, (tables, moves, owners)))
        logits = spread(logits, _NEVER)
        return _Scores(
            spread(tensor(actions), -1), logits.softmax(0), logits.log_softmax(0), spread(values, 0)
        )

    def _value(self, shares: Tensor, scores: _Scores) -> Tensor:
        """Values in the environment's units, whose squared error has a gradient as in ours.

        Otherwise errors of hundreds of points would drown the policy's gradient.
        """
        values, unit = (shares * scores.values).sum(0), VALUE_UNIT * self.reward_scale
        return (values.detach() * unit + (values - values.detach()) / unit).unsqueeze(1)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        choices = self._choices(obs, action_masks)
        scores = self._score(choices, None)
        self.latest, keys = (choices, scores.probs.detach()), scores.log_probs
        if not deterministic:
            keys = keys - (-torch.rand_like(keys).clamp_min(1e-20).log()).log()  # Gumbel noise
        actions = scores.actions.gather(0, keys.max(0, keepdim=True).indices)[0]
        return actions, self._value(scores.probs, scores), scores.of_actions(actions)[0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The values, log probabilities and entropies of `actions` at `obs`, under `action_masks`.

        The values are those of the actions taken, so that each move learns its own.
        """
        scores = self._score(obs, action_masks)
        log_prob, shares = scores.of_actions(actions.view(-1))
        return self._value(shares, scores), log_prob, -(scores.probs * scores.log_probs).sum(0)

    def get_distribution(
        self, obs: Any, action_masks: np.ndarray | None = None
    ) -> MaskableDistribution:
        scores = self._score(obs, action_masks)
        probs = scores.log_probs.new_zeros(scores.actions.shape[1], self.encoder.actions)
        probs = probs.scatter_add(1, scores.actions.clamp_min(0).T, scores.probs.T)
        logits = probs.clamp_min(1e-38).log().masked_fill(probs == 0, _NEVER)
        return self.action_dist.proba_distribution(action_logits=logits)

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> Tensor:
        return self.forward(observation, deterministic, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        scores = self._score(obs, None)
        return self._value(scores.probs, scores)


class MoveScorerPolicy(ScorerPolicy):
    """Scores each sensible move with one small network: `MaskablePPO(MoveScorerPolicy, env)`.

    It takes the game's own observations, in any mode, with or without stock moves. Its
    `policy_kwargs` are `width`, and `reward_scale` if a wrapper multiplies the points by that.
    `encoder` is for `rush train`.
    """

    _reads = CANDIDATES


class CardPolicy(ScorerPolicy):
    """Scores every legal action with one small network: `MaskablePPO(CardPolicy, env)`.

    The network reads the action's card and that card's relatives, so all cards share its weights.
    No move is left out or tried in advance. It takes the game's own observations, in any mode,
    and is made for `stock_moves`. Its `policy_kwargs` are `width`, and `reward_scale` if a wrapper
    multiplies the points by that. `encoder` is for `rush train`.
    """

    _reads = CARD_ENCODER


class SlotPolicy(ScorerPolicy):
    """Scores each slot of an assisted game with one small network: `PPO(SlotPolicy, env)`.

    It serves PPO, A2C and MaskablePPO, with any `slots`, `all_features` and `go_back`. Its
    `policy_kwargs` are `width`, and `reward_scale` if the environment's is not the default. If a
    wrapper appends numbers of your own to the observation, give their count as `extra_features`.
    """

    def __init__(
        self,
        *args: Any,
        reward_scale: float = ASSISTED_REWARD_SCALE,
        extra_features: int = 0,
        **kwargs: Any,
    ) -> None:
        self.extra_features = whole_number("extra_features", extra_features)
        kwargs["reward_scale"] = reward_scale
        super().__init__(*args, **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"extra_features": self.extra_features}

    def encoder_for(self, observation_space: Space, action_space: Space) -> Encoder:
        extra, own_space = self.extra_features, observation_space
        if extra and isinstance(own_space, spaces.Box) and own_space.dtype == np.float32:
            own_space = spaces.Box(own_space.low[:-extra], own_space.high[:-extra])
        elif extra:
            raise RushError("extra_features need a float32 Box: leave out obs_dtype")
        if not (layout := SlotLayout.of_spaces(own_space, action_space)):
            raise RushError(
                "SlotPolicy needs an assisted game's own observations and actions. If you append "
                'features, give their count: policy_kwargs={"extra_features": 1}'
            )
        encoder = slot_encoder(layout.options)
        return with_extra_features(encoder, extra) if extra else encoder


def tensors_of(policy: nn.Module) -> Tensors:
    return {name: value.float().cpu().numpy().copy() for name, value in policy.state_dict().items()}


def set_weights(policy: nn.Module, tensors: Tensors) -> None:
    policy.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})


def policy_class(network: str, width: int, options: Options) -> tuple[Any, dict[str, Any]]:
    """The class and the keywords of a kind's policy. Its values are in units of `VALUE_UNIT`."""
    if encoder := KINDS[network].encoder:
        keywords = {"width": width, "encoder": encoder(options), "reward_scale": 1 / VALUE_UNIT}
        return ScorerPolicy, keywords
    return MaskableActorCriticPolicy, {"net_arch": [2 * width, width]}


def policy_of(weights: Weights, options: Options) -> Any:
    """The policy with these weights, for the game that has `options`."""
    env = RushEnv(options.mode, **options.as_dict())
    policy_type, keywords = policy_class(weights.network, weights.width, options)
    policy = policy_type(env.observation_space, env.action_space, lambda _: 3e-4, **keywords)
    set_weights(policy, weights.tensors)
    policy.reward_scale = 1 / VALUE_UNIT
    return policy
