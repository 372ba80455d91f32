"""The leading principal components of some vectors, in which a generator's network works.

There it meets a few dozen numbers of a known scale, whether the vectors are pixels or embeddings, and so learns in
hundreds of steps. Lesort et al. (2019) generate pixels directly, in tens of thousands.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Subspace:
    centre: Tensor  # (width,)
    axes: Tensor  # (components, width), each as long as one unit of a code.
    rest: Tensor  # (width,), each feature's standard deviation outside the subspace.

    @classmethod
    def of(cls, vectors: Tensor, components: int) -> tuple[Self, Tensor]:
        """The subspace, and the vectors' codes in it: (vectors, components), centred, with a mean variance of 1."""
        centre = vectors.mean(dim=0)
        centred = vectors - centre
        covariance = centred.T @ centred / len(vectors)
        variances, axes = (part[..., -components:].float() for part in torch.linalg.eigh(covariance.double()))
        rest = (covariance.diagonal() - axes.square() @ variances).clamp(min=0).sqrt()
        scale = variances.mean().clamp(min=torch.finfo().tiny).sqrt()  # One vector alone has no variance.
        return cls(centre, (axes * scale).T.contiguous(), rest), centred @ axes / scale

    def vectors(self, codes: Tensor, random: torch.Generator) -> Tensor:
        """Vectors with these codes, and noise for what codes leave out, lest a classifier know them by its absence.

        They are not clipped to the features' range: the bias of that would add up from one generator to the next.
        """
        noise = torch.randn(len(codes), len(self.rest), generator=random)
        return noise.mul_(self.rest).add_(self.centre).addmm_(codes, self.axes)
