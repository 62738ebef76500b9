"""The `general` recipe: a network for any noise, which looks ahead."""

from functools import partial

from unmask.estimators.windowed_network import WindowedNetwork
from unmask.training.neural.general_network import GeneralNetwork
from unmask.training.neural.recipe import Settings, train_network

__all__ = ["Settings", "train"]

train = partial(train_network, "general", GeneralNetwork, WindowedNetwork)
