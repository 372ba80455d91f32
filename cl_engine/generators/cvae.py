"""The conditional variational autoencoder (Sohn et al., 2015), with a standard normal prior and a Gaussian decoder."""

import torch
from torch import Tensor

from cl_engine.generators.layers import Descent, Layers, batches
from cl_engine.settings import GeneratorSettings

VARIANCE = 0.2  # Of the decoder, where the codes have a mean variance of 1.


def train_cvae(codes: Tensor, conditions: Tensor, settings: GeneratorSettings, random: torch.Generator) -> Layers:
    width, count = codes.shape[1], int(conditions.max()) + 1
    encoder = Layers.fresh(width, settings.hidden, 2 * settings.noise, count, random)
    decoder = Layers.fresh(settings.noise, settings.hidden, width, count, random)
    descent = Descent(encoder.parameters + decoder.parameters, settings.rate, settings.steps)
    for real, given in batches(codes, conditions, settings.steps, random):
        mean, log_variance = encoder(real, given).chunk(2, dim=1)
        variance = log_variance.exp()
        latent = mean + variance.sqrt() * torch.randn(mean.shape, generator=random)
        error = (decoder(latent, given) - real).square().sum() / VARIANCE
        divergence = (mean.square() + variance - log_variance - 1).sum()
        descent.step((error + divergence) / (2 * len(real)))
    return decoder
