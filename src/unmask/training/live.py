"""The `live` recipe: a causal network for any noise, with a delay of 5 to 8 ms."""

from functools import partial

from unmask.estimators.recurrent_network import RecurrentNetwork
from unmask.training.neural.live_network import LiveNetwork
from unmask.training.neural.recipe import Settings, train_network

__all__ = ["Settings", "train"]

train = partial(train_network, "live", LiveNetwork, RecurrentNetwork)
