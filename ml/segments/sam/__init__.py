"""SAM 2.1 tiny (Ravi et al., 2024) for still photos, in two halves that are loaded apart.

The layers are named as in the checkpoint. The transformers library has the same network, but it costs each
process 110 MB to import, and its encoder works out every attention matrix twice.
"""
