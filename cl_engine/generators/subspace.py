"""The leading principal components of vectors around their condition's mean, in which a generator's network works.

There it meets a few dozen numbers of a known scale, whether the vectors are pixels or embeddings, and so learns in
hundreds of steps. Lesort et al. (2019) generate pixels directly, in tens of thousands.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Subspace:
    centres: Tensor  # (conditions, width)
    axes: Tensor  # (components, width), each as long as one unit of a code.
    rest: Tensor  # (width,), each feature's standard deviation outside the subspace.

    @classmethod
    def of(cls, vectors: Tensor, conditions: Tensor, components: int) -> tuple[Self, Tensor]:
        """The subspace, and the vectors' codes in it: (vectors, components), centred, with a mean variance of 1."""
        counts = conditions.bincount().clamp(min=1)  # Corrections can leave a class without examples.
        centres = torch.zeros(len(counts), vectors.shape[1]).index_add_(0, conditions, vectors) / counts[:, None]
        centred = vectors - centres[conditions]
        covariance = centred.T @ centred / len(vectors)
        variances, axes = (part[..., -components:].float() for part in torch.linalg.eigh(covariance.double()))
        rest = (covariance.diagonal() - axes.square() @ variances).clamp(min=0).sqrt()
        scale = variances.mean().clamp(min=torch.finfo().tiny).sqrt()  # One vector alone has no variance.
        return cls(centres, (axes * scale).T.contiguous(), rest), centred @ axes / scale

    def vectors(self, codes: Tensor, conditions: Tensor, random: torch.Generator) -> Tensor:
        """Vectors with these codes, plus noise outside the subspace, without which a classifier could spot them.

        They are not clipped to the features' range: the bias of that would add up from one generator to the next.
        """
        noise = torch.randn(len(codes), len(self.rest), generator=random)
        return noise.mul_(self.rest).add_(self.centres[conditions]).addmm_(codes, self.axes)
