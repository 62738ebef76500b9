"""Are local SNRs hard to classify because of the features or the network?"""
