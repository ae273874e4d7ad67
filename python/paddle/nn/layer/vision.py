"""Layers that move elements between the channels and the plane of images."""

from .. import functional as F
from .wrapping import layer_of, publish

PixelShuffle = layer_of("PixelShuffle", F.pixel_shuffle)
PixelUnshuffle = layer_of("PixelUnshuffle", F.pixel_unshuffle)
ChannelShuffle = layer_of("ChannelShuffle", F.channel_shuffle)

__all__ = publish(globals())
