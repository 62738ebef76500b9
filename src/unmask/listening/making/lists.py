"""Counterbalanced lists."""

import numpy as np

# Sets this stream of random numbers apart from the set's others.
_ORDER_STREAM = 3


def counterbalance(sentences: int, conditions: int, seed: int) -> list[list[tuple[int, int]]]:
    """A list for each condition, each holding (sentence, condition) in the order of hearing.

    A cyclic Latin square: a list has each sentence once, and the lists together have each sentence
    in each condition once. A list runs in shuffled rounds that hold a condition at most once, so
    learning, tiredness and stopping early bear on all conditions alike.
    """
    lists = []
    for shift in range(conditions):
        rng = np.random.default_rng([seed, _ORDER_STREAM, shift])
        rounds = np.empty(sentences)
        for first in range(min(conditions, sentences)):
            alike = rounds[first::conditions]
            alike[:] = rng.permutation(len(alike))
        order = np.argsort(rounds + rng.random(sentences)).tolist()
        lists.append([(sentence, (sentence + shift) % conditions) for sentence in order])
    return lists
