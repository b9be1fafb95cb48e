"""The internal forces of Q1/P0 hexahedra, for W = ½(J^(−2/3) I₁ − 3) + ½ κ (J̄ − 1)².

J̄ is the element's mean J. Vectors are tuples and everything is inlined, so that the loop over
elements has no branch or array in it, and compiles to SIMD instructions.
"""

from typing import Any

import numba
import numpy as np
from numpy import float32

Vector = tuple[Any, Any, Any]
Quad = tuple[Vector, Vector, Vector, Vector]

_OPTIONS: dict[str, Any] = {"cache": True, "fastmath": True, "error_model": "numpy"}
# Python never calls the small helpers, and their wrappers take long to compile.
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
compiled = numba.njit(nogil=True, **_OPTIONS)
_inlined = numba.njit(forceinline=True, **_OPTIONS | _NO_WRAPPERS)

_ZERO, _ONE, _TWO, _FOUR, _THIRD, _EIGHTH = map(float32, (0, 1, 2, 4, 1 / 3, 1 / 8))
# How far a Gauss point lies from the nearer end of an edge.
_GAUSS = float32((1 - 3**-0.5) / 2)
# A Gauss point squeezed below this J counts as inverted.
_LEAST_VOLUME = float32(0.05)
# Elements go through one scratch array, _RUN at a time. Its rows lie at offsets known when
# compiling, which proves to the compiler that none overlap. They hold 8 corners × 3 forces,
# 4 edges along y × 3 displacements, each element's weight, and its least J.
_RUN, _ROW = 128, 144
_NODES, _WEIGHT, _LEAST, _END = (row * _ROW for row in (24, 36, 37, 38))


@_inlined
def _plus(a: Vector, scale: Any, b: Vector) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@_inlined
def _times(scale: Any, a: Vector) -> Vector:
    return scale * a[0], scale * a[1], scale * a[2]


@_inlined
def _dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_inlined
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@_inlined
def _blend(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    change = _plus(b, -_ONE, a)
    return _plus(a, _GAUSS, change), _plus(b, -_GAUSS, change)


@_inlined
def _blend_square(a: Vector, b: Vector, c: Vector, d: Vector) -> Quad:
    """Interpolate from a square's corners to its Gauss points. The map is its own transpose."""
    (a, b), (c, d) = _blend(a, b), _blend(c, d)
    (a, c), (b, d) = _blend(a, c), _blend(b, d)
    return a, b, c, d


@_inlined
def _column(unit: Vector, scale: Any, starts: Quad, ends: Quad) -> Quad:
    """Return one column of F from four parallel edges. It is constant along them."""
    return _blend_square(
        _plus(unit, scale, _plus(ends[0], -_ONE, starts[0])),
        _plus(unit, scale, _plus(ends[1], -_ONE, starts[1])),
        _plus(unit, scale, _plus(ends[2], -_ONE, starts[2])),
        _plus(unit, scale, _plus(ends[3], -_ONE, starts[3])),
    )


@_inlined
def _edge_forces(scale: Any, near: Quad, far: Quad) -> Quad:
    """Apply the transpose of `_column` to a column of P at the eight Gauss points."""
    return _blend_square(
        _times(scale, _plus(near[0], _ONE, far[0])),
        _times(scale, _plus(near[1], _ONE, far[1])),
        _times(scale, _plus(near[2], _ONE, far[2])),
        _times(scale, _plus(near[3], _ONE, far[3])),
    )


@_inlined
def _stress(x: Vector, y: Vector, z: Vector, tension: Any) -> tuple[Vector, Vector, Vector]:
    """Return the columns of P = J^(−2/3) (F − I₁ cof F / 3J) + tension · cof F, from those of F."""
    volume = _dot(z, _cross(x, y))
    # J^(−1/3) by a Padé guess and two Newton steps, since `pow` does not vectorise.
    root = (_TWO + volume) / (_ONE + _TWO * volume)
    root *= (_FOUR - volume * root * root * root) * _THIRD
    root *= (_FOUR - volume * root * root * root) * _THIRD
    shear = root * root
    normal = tension - shear * shear * root * _THIRD * (_dot(x, x) + _dot(y, y) + _dot(z, z))
    return (
        _plus(_times(shear, x), normal, _cross(y, z)),
        _plus(_times(shear, y), normal, _cross(z, x)),
        _plus(_times(shear, z), normal, _cross(x, y)),
    )


@_inlined
def _volumes(x0: Vector, x1: Vector, y0: Vector, y1: Vector, z: Quad) -> tuple[Any, Any]:
    """Return the sum of J over one level's four Gauss points, and the least."""
    a, b = _dot(z[0], _cross(x0, y0)), _dot(z[1], _cross(x1, y0))
    c, d = _dot(z[2], _cross(x0, y1)), _dot(z[3], _cross(x1, y1))
    return a + b + c + d, min(a, b, c, d)


@_inlined
def _node(scratch: Any, at: int) -> Vector:
    return scratch[at], scratch[at + _ROW], scratch[at + 2 * _ROW]


@_inlined
def _face(scratch: Any, at: int) -> Quad:
    """Return an element's corners on one level, with y changing fastest."""
    far = at + 3 * _ROW
    return _node(scratch, at), _node(scratch, at + 1), _node(scratch, far), _node(scratch, far + 1)


@_inlined
def _store(scratch: Any, at: int, signs: Vector, x: Vector, y: Vector, z: Vector) -> None:
    force = _plus(_plus(_times(signs[0], x), signs[1], y), signs[2], z)
    scratch[at], scratch[at + _ROW], scratch[at + 2 * _ROW] = force


@compiled
def _corner_forces(scratch: Any, width: Any, height: Any, bulk: Any) -> bool:
    """Work out a run's forces. Return False if an element is inverted."""
    for i in range(_RUN):
        a, b, c, d = _face(scratch, i + _NODES)
        e, f, g, h = _face(scratch, i + _NODES + 6 * _ROW)
        weight = scratch[i + _WEIGHT]
        across, up = weight / width, weight / height
        x = _column((_ONE, _ZERO, _ZERO), across, (a, b, e, f), (c, d, g, h))
        y = _column((_ZERO, _ONE, _ZERO), across, (a, c, e, g), (b, d, f, h))
        z = _column((_ZERO, _ZERO, _ONE), up, (a, b, c, d), (e, f, g, h))
        below, above = _volumes(x[0], x[1], y[0], y[1], z), _volumes(x[2], x[3], y[2], y[3], z)
        scratch[i + _LEAST] = min(below[1], above[1])
        tension = bulk * ((below[0] + above[0]) * _EIGHTH - _ONE)
        pa, pb = _stress(x[0], y[0], z[0], tension), _stress(x[1], y[0], z[1], tension)
        pc, pd = _stress(x[0], y[1], z[2], tension), _stress(x[1], y[1], z[3], tension)
        pe, pf = _stress(x[2], y[2], z[0], tension), _stress(x[3], y[2], z[1], tension)
        pg, ph = _stress(x[2], y[3], z[2], tension), _stress(x[3], y[3], z[3], tension)
        side, top = weight * width * height * _EIGHTH, weight * width * width * _EIGHTH
        x = _edge_forces(side, (pa[0], pb[0], pe[0], pf[0]), (pc[0], pd[0], pg[0], ph[0]))
        y = _edge_forces(side, (pa[1], pc[1], pe[1], pg[1]), (pb[1], pd[1], pf[1], ph[1]))
        z = _edge_forces(top, (pa[2], pb[2], pc[2], pd[2]), (pe[2], pf[2], pg[2], ph[2]))
        _store(scratch, i, (-_ONE, -_ONE, -_ONE), x[0], y[0], z[0])
        _store(scratch, i + 3 * _ROW, (-_ONE, _ONE, -_ONE), x[1], y[0], z[1])
        _store(scratch, i + 6 * _ROW, (_ONE, -_ONE, -_ONE), x[0], y[1], z[2])
        _store(scratch, i + 9 * _ROW, (_ONE, _ONE, -_ONE), x[1], y[1], z[3])
        _store(scratch, i + 12 * _ROW, (-_ONE, -_ONE, _ONE), x[2], y[2], z[0])
        _store(scratch, i + 15 * _ROW, (-_ONE, _ONE, _ONE), x[3], y[2], z[1])
        _store(scratch, i + 18 * _ROW, (_ONE, -_ONE, _ONE), x[2], y[3], z[2])
        _store(scratch, i + 21 * _ROW, (_ONE, _ONE, _ONE), x[3], y[3], z[3])
    inverted = False
    for i in range(_RUN):
        inverted |= scratch[i + _LEAST] < _LEAST_VOLUME
    return not inverted


@_inlined
def _copy(target: Any, to: int, source: Any, start: int, count: int) -> None:
    # Unsigned indices spare the test for negative ones.
    for i in range(count):
        target[np.uint64(to + i)] = source[np.uint64(start + i)]


@compiled
def internal_forces(nodes: Any, width: Any, heights: Any, bulk: Any, forces: Any) -> bool:
    """Fill `forces` with ∂W/∂u. Return False if an element is inverted.

    `nodes` and `forces` are (layers, 3, x, y), for each level above the fixed base.
    """
    row, values, totals = nodes.shape[2], nodes.reshape(nodes.size), forces.reshape(forces.size)
    plane, count = row * row, row * (row - 1) - 1
    for index in range(len(totals)):
        totals[index] = 0
    # Elements are numbered as their first nodes are. One that wraps from a row's end to the
    # next row has no weight, which also gives it F = I.
    weights = np.zeros(count + _RUN, float32)
    for index in range(count):
        weights[index] = 1
    for index in range(row - 1, count, row):
        weights[index] = 0
    scratch = np.zeros(_END, float32)
    for layer in range(len(nodes)):
        for start in range(0, count, _RUN):
            run, lower = min(_RUN, count - start), 3 * (layer - 1) * plane + start
            _copy(scratch, _WEIGHT, weights, start, _RUN)
            for slot in range(0 if layer else 6, 12):
                first = lower + (slot // 6 * 3 + slot % 3) * plane + slot // 3 % 2 * row
                _copy(scratch, _NODES + slot * _ROW, values, first, run)
                scratch[_NODES + slot * _ROW + run] = values[first + run]
            if not _corner_forces(scratch, width, heights[layer], bulk):
                return False
            for slot in range(0 if layer else 12, 24):
                first = lower + (slot // 12 * 3 + slot % 3) * plane + slot // 6 % 2 * row
                first += slot // 3 % 2
                for i in range(run):
                    totals[np.uint64(first + i)] += scratch[np.uint64(slot * _ROW + i)]
    return True
