"""The hot loops, on flat arrays. Cython compiles them, and the same files also run uncompiled.

Nothing here imports another part of abductor. Compiled loops do not check their indices, so all
that comes in has been checked by `model/network.py` or made by the engine itself.
"""
