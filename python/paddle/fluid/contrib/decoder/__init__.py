"""One recurrent cell for both training and beam search."""

from .beam_search_decoder import *
