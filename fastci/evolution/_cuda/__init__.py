"""The genetic algorithm on the GPU: a thread for each child, with the CPU's formulas and draws.

A population lies gene by gene, so that neighboring threads touch neighboring cells. `batch` is the host's
side, and `generation` the kernels; the other modules give them their operators and objectives.
"""
