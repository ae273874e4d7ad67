"""Maxima and means over windows."""

from .. import functional as F
from .wrapping import layer_of, publish

AvgPool1D = layer_of("AvgPool1D", F.avg_pool1d)
AvgPool2D = layer_of("AvgPool2D", F.avg_pool2d)
AvgPool3D = layer_of("AvgPool3D", F.avg_pool3d)
MaxPool1D = layer_of("MaxPool1D", F.max_pool1d, "input")
MaxPool2D = layer_of("MaxPool2D", F.max_pool2d)
MaxPool3D = layer_of("MaxPool3D", F.max_pool3d)
AdaptiveAvgPool1D = layer_of("AdaptiveAvgPool1D", F.adaptive_avg_pool1d, "input")
AdaptiveAvgPool2D = layer_of("AdaptiveAvgPool2D", F.adaptive_avg_pool2d)
AdaptiveAvgPool3D = layer_of("AdaptiveAvgPool3D", F.adaptive_avg_pool3d)
AdaptiveMaxPool1D = layer_of("AdaptiveMaxPool1D", F.adaptive_max_pool1d, "input")
AdaptiveMaxPool2D = layer_of("AdaptiveMaxPool2D", F.adaptive_max_pool2d)
AdaptiveMaxPool3D = layer_of("AdaptiveMaxPool3D", F.adaptive_max_pool3d)
MaxUnPool1D = layer_of("MaxUnPool1D", F.max_unpool1d, "x indices")
MaxUnPool2D = layer_of("MaxUnPool2D", F.max_unpool2d, "x indices")
MaxUnPool3D = layer_of("MaxUnPool3D", F.max_unpool3d, "x indices")

__all__ = publish(globals())
