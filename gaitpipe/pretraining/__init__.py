"""Pretraining: from synthetic walkers to the weights in `gaitpipe/methods/prior.npz`."""
