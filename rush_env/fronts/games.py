"""Deals, games, replays and the bank of winnable deals, as plain Python objects."""

from rush_env.deal import Deal, DealLike, as_deal, deal_number, true_number
from rush_env.dealfiles.write import format_deals, format_of, write_deals
from rush_env.decisions import Alternative, Decision
from rush_env.decoder import as_batch, as_masks, checked_inputs, checked_observation, decoded
from rush_env.game import Game, observe, play_action, steps_of
from rush_env.replay import Replay, origin_of
from rush_env.solver.bank import NODES, VERDICTS, deal_numbers, shipped_verdicts, write_bank
