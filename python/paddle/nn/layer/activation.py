"""Activations."""

from __future__ import annotations

from typing import Any

from ...tensor.dispatch import Value
from .. import functional as F
from ..initializer import Constant
from .layers import Layer
from .wrapping import layer_of, publish

CELU = layer_of("CELU", F.celu)
ELU = layer_of("ELU", F.elu)
GELU = layer_of("GELU", F.gelu)
GLU = layer_of("GLU", F.glu)
Hardshrink = layer_of("Hardshrink", F.hardshrink)
Hardsigmoid = layer_of("Hardsigmoid", F.hardsigmoid, takes="name")
Hardswish = layer_of("Hardswish", F.hardswish)
Hardtanh = layer_of("Hardtanh", F.hardtanh)
LeakyReLU = layer_of("LeakyReLU", F.leaky_relu)
LogSigmoid = layer_of("LogSigmoid", F.log_sigmoid)
LogSoftmax = layer_of("LogSoftmax", F.log_softmax, takes="axis name")
Maxout = layer_of("Maxout", F.maxout)
Mish = layer_of("Mish", F.mish)
ReLU = layer_of("ReLU", F.relu)
ReLU6 = layer_of("ReLU6", F.relu6)
RReLU = layer_of("RReLU", F.rrelu)
SELU = layer_of("SELU", F.selu)
Sigmoid = layer_of("Sigmoid", F.sigmoid)
Silu = layer_of("Silu", F.silu)
Softmax = layer_of("Softmax", F.softmax, takes="axis name")
Softmax2D = layer_of("Softmax2D", F.softmax, takes="name", axis=-3)
Softplus = layer_of("Softplus", F.softplus)
Softshrink = layer_of("Softshrink", F.softshrink)
Softsign = layer_of("Softsign", F.softsign)
Swish = layer_of("Swish", F.swish)
Tanh = layer_of("Tanh", F.tanh)
Tanhshrink = layer_of("Tanhshrink", F.tanhshrink)
ThresholdedReLU = layer_of("ThresholdedReLU", F.thresholded_relu)


class PReLU(Layer):
    """LeakyReLU with a learnt slope: one in all, or one for each channel."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._data_format = data_format
        self._weight = self.create_parameter([num_parameters], weight_attr, default_initializer=Constant(init))

    def forward(self, x: Value) -> Value:
        return F.prelu(x, self._weight, self._data_format)


__all__ = publish(globals())
