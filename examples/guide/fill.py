"""Builds the FlashInfer modules that a model needs, without loading them."""

from flashinfer.jit import activation

activation.gen_act_and_mul_module("silu").build(verbose=False)
