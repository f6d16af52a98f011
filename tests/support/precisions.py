"""The number types below float32 that this machine can run."""

import torch

from veridic.models.weights.linear import has_routines

NARROW = ["bfloat16", *["int8"] * has_routines(torch.device("cpu"))]
