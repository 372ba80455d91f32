"""The GAN (Goodfellow et al., 2014) with its non-saturating loss, and with several conditions the CGAN.

The critic sees real and generated codes through noise as strong as the codes themselves. Without it, a short training
drops whole classes, and replay never gets them back.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from cl_engine.generators.layers import Descent, Layers, adversaries, batches
from cl_engine.settings import GeneratorSettings


def train_gan(codes: Tensor, conditions: Tensor, settings: GeneratorSettings, random: torch.Generator) -> Layers:
    generator, critic = adversaries(codes, conditions, settings, random)
    generator_descent = Descent(generator.parameters, settings.rate, settings.steps)
    critic_descent = Descent(critic.parameters, settings.rate, settings.steps)
    for real, given in batches(codes, conditions, settings.steps, random):
        noise = torch.randn(real.shape, generator=random)
        fake = generator.generate(given, random) + noise
        of_real, of_fake = critic(torch.cat([real + noise, fake.detach()]), given.repeat(2)).chunk(2)
        critic_descent.step(F.softplus(-of_real).mean() + F.softplus(of_fake).mean())
        generator_descent.step(F.softplus(-critic(fake, given)).mean())
    return generator
