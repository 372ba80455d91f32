"""The Wasserstein GAN with a gradient penalty (Gulrajani et al., 2017).

Its authors weigh the penalty by 10 and give the critic five steps for each of the generator's. In a short training,
a light penalty and alternate steps make better vectors in the same time.
"""

import torch
from torch import Tensor

from cl_engine.generators.layers import Descent, Layers, adversaries, batches
from cl_engine.settings import GeneratorSettings

PENALTY = 0.3


def train_wgan(codes: Tensor, conditions: Tensor, settings: GeneratorSettings, random: torch.Generator) -> Layers:
    generator, critic = adversaries(codes, conditions, settings, random)
    generator_descent = Descent(generator.parameters, settings.rate, settings.steps)
    critic_descent = Descent(critic.parameters, settings.rate, settings.steps)
    for real, given in batches(codes, conditions, settings.steps, random):
        fake = generator.generate(given, random)
        of_real, of_fake = critic(torch.cat([real, fake.detach()]), given.repeat(2)).chunk(2)
        between = real.lerp(fake.detach(), torch.rand(len(real), 1, generator=random))
        critic_descent.step(of_fake.mean() - of_real.mean() + PENALTY * gradient_penalty(critic, between, given))
        generator_descent.step(-critic(fake, given).mean())
    return generator


def gradient_penalty(critic: Layers, points: Tensor, conditions: Tensor) -> Tensor:
    """The mean squared distance from 1 of the critic's slope at these points."""
    points.requires_grad_()
    [slopes] = torch.autograd.grad(critic(points, conditions).sum(), points, create_graph=True)
    penalty: Tensor = (slopes.norm(dim=1) - 1).square().mean()
    return penalty
