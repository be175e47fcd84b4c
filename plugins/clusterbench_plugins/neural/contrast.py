"""The contrastive loss of SimCLR (Chen et al., 2020)."""

import torch
from torch import Tensor
from torch.nn import functional as F


def contrastive_loss(codes: Tensor, temperature: float) -> Tensor:
    """The batch's two halves are two views of the same images. Each must pick out its partner."""
    codes = F.normalize(codes.float(), dim=1)
    similarity = (codes @ codes.T).float() / temperature
    similarity.diagonal().fill_(-1e4)
    partners = torch.arange(len(codes), device=codes.device).roll(len(codes) // 2)
    return F.cross_entropy(similarity, partners)
