"""Losses."""

from __future__ import annotations

from typing import Any

from ...fluid.dygraph.loss import checked_reduction
from ...tensor.dispatch import Value
from .. import functional as F
from .layers import Layer
from .wrapping import layer_of, publish

_PAIR, _TRIPLET = "input label", "input positive negative"

BCELoss = layer_of("BCELoss", F.binary_cross_entropy, _PAIR)
BCEWithLogitsLoss = layer_of("BCEWithLogitsLoss", F.binary_cross_entropy_with_logits, "logit label")
CosineEmbeddingLoss = layer_of("CosineEmbeddingLoss", F.cosine_embedding_loss, "input1 input2 label")
CrossEntropyLoss = layer_of("CrossEntropyLoss", F.cross_entropy, _PAIR)
GaussianNLLLoss = layer_of("GaussianNLLLoss", F.gaussian_nll_loss, "input label variance")
HingeEmbeddingLoss = layer_of("HingeEmbeddingLoss", F.hinge_embedding_loss, _PAIR)
KLDivLoss = layer_of("KLDivLoss", F.kl_div, _PAIR, "reduction")
L1Loss = layer_of("L1Loss", F.l1_loss, _PAIR)
MarginRankingLoss = layer_of("MarginRankingLoss", F.margin_ranking_loss, "input other label")
MSELoss = layer_of("MSELoss", F.mse_loss, _PAIR, "reduction")
MultiLabelSoftMarginLoss = layer_of("MultiLabelSoftMarginLoss", F.multi_label_soft_margin_loss, _PAIR)
MultiMarginLoss = layer_of("MultiMarginLoss", F.multi_margin_loss, _PAIR)
NLLLoss = layer_of("NLLLoss", F.nll_loss, _PAIR)
PoissonNLLLoss = layer_of("PoissonNLLLoss", F.poisson_nll_loss, _PAIR)
RNNTLoss = layer_of("RNNTLoss", F.rnnt_loss, "input label input_lengths label_lengths")
SmoothL1Loss = layer_of("SmoothL1Loss", F.smooth_l1_loss, _PAIR)
SoftMarginLoss = layer_of("SoftMarginLoss", F.soft_margin_loss, _PAIR)
TripletMarginLoss = layer_of("TripletMarginLoss", F.triplet_margin_loss, _TRIPLET, p=2.0)
TripletMarginWithDistanceLoss = layer_of("TripletMarginWithDistanceLoss", F.triplet_margin_with_distance_loss, _TRIPLET)


class CTCLoss(Layer):
    """The CTC loss of [steps, batch, classes] logits. A mean first divides each loss by its label's length."""

    def __init__(self, blank: int = 0, reduction: str = "mean") -> None:
        super().__init__()
        self.blank, self.reduction = blank, checked_reduction(reduction)

    def forward(
        self, log_probs: Value, labels: Value, input_lengths: Value, label_lengths: Value, norm_by_times: bool = False
    ) -> Value:
        return F.ctc_loss(log_probs, labels, input_lengths, label_lengths, self.blank, self.reduction, norm_by_times)


class HSigmoidLoss(Layer):
    """The logistic losses along each label's path in a binary tree. A custom one has `num_classes` inner nodes."""

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._num_classes, self._is_sparse = num_classes, is_sparse
        nodes = num_classes if is_custom else num_classes - 1
        self.weight = self.create_parameter([nodes, feature_size], weight_attr)
        self.bias = self.create_parameter([nodes, 1], bias_attr, is_bias=True)

    def forward(self, input: Value, label: Value, path_table: Value = None, path_code: Value = None) -> Value:
        tree = (self._num_classes, self.weight, self.bias, path_table, path_code)
        return F.hsigmoid_loss(input, label, *tree, self._is_sparse)


__all__ = publish(globals())
