"""Dynamic time warping of a phrase against every place in a run of frames at once.

An alignment's similarity is Dice's coefficient of the two sounds, less its costs: 1 for a copy and 0 where they
share nothing. Silence adds nothing to it, and sound that only one side has lowers it.

The phrase is taken a frame at a time. A state holds, for each frame heard, the best alignment so far that ends
just before it: its gain, the energy of both sides, and its first frame. Column 0 is a barrier.
"""

import numba
import numpy as np

_PAR = np.float32(0.5)  # a pair of frames less alike than this counts against an alignment
_WARP_COST = np.float32(0.25)  # for each frame left unpaired: rhythm tells phrases apart better than any one unit
_JUMP_COST = np.float32(0.25)
_ADDED_UNITS = 3  # at most, for each unit that the phrase itself repeats
_ADDED_LIKENESS = np.float32(0.95)  # an added unit must earn nothing, or an alignment would run on for its sake
_THIRD = np.float32(1 / 3)
_WAIT, _STEP, _HURRY = np.arange(3, dtype=np.float32)


def energies(shapes: np.ndarray) -> np.ndarray:
    """Each frame's likeness to itself."""
    squares = np.zeros(len(shapes) + 2, np.float32)
    np.einsum("ij,ij->i", shapes, shapes, out=squares[1:-1])
    return _THIRD * (squares[:-2] + squares[1:-1] + squares[2:])


@numba.njit(cache=True, fastmath=True)
def likenesses(products: np.ndarray) -> np.ndarray:
    """Phrase frames by frames heard: their mean product over three frames running, at the best pitch shift.

    `products` is shifts by phrase frames by frames heard, with one more frame at each end of both.
    """
    likeness = np.full((products.shape[1] - 2, products.shape[2] - 2), -1, np.float32)
    for row in range(len(likeness)):
        best = likeness[row]
        for shift in range(len(products)):
            shifted = products[shift]
            earlier, now, later = shifted[row], shifted[row + 1, 1:], shifted[row + 2, 2:]
            for at in range(len(best)):
                best[at] = max(best[at], _THIRD * (earlier[at] + now[at] + later[at]))
    return likeness


@numba.njit(cache=True, fastmath=True)
def warp(
    likeness: np.ndarray, phrase_energy: np.ndarray, energy: np.ndarray, rows: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The similarity and the first frame of the best alignment that ends at each frame heard.

    `rows` are the phrase's frames in order, so dropping or doubling some changes its tempo. Each of `units` is
    the span, in `rows`, of a unit that the next one repeats. It may be left out, or sung more often.
    """
    state, earlier_energy = np.zeros((3, len(energy) + 2), np.float32), np.zeros_like(energy)
    state[0, 0] = -1e9
    for at in range(len(energy)):
        state[2, at + 1], earlier_energy[at] = at, energy[at - 1]
    state[0, -1] = -1e9
    done = 0
    for unit in range(len(units)):
        begin, end = units[unit, 0], units[unit, 1]
        without = _advance(state, likeness, phrase_energy, energy, earlier_energy, rows[done:begin])
        state = _advance(without, likeness, phrase_energy, energy, earlier_energy, rows[begin:end])
        unit_energy = np.float32(0)
        for row in rows[begin:end]:
            unit_energy += phrase_energy[row]
        for _ in range(_ADDED_UNITS):
            again = _advance(state, likeness, phrase_energy, energy, earlier_energy, rows[begin:end])
            _keep_better(
                state, again, (_ADDED_LIKENESS - _PAR) * (unit_energy + unit_energy), unit_energy + unit_energy
            )
        _keep_better(state, without, _PAR * unit_energy, np.float32(0))
        done = end
    state = _advance(state, likeness, phrase_energy, energy, earlier_energy, rows[done:])
    similarity = np.empty_like(energy)
    for at in range(len(energy)):
        similarity[at] = min(1, max(0, _PAR + (state[0, at + 2] - 1e-3) / max(state[1, at + 2], 1e-3)))
    return similarity, state[2, 2:]


@numba.njit(cache=True, fastmath=True)
def _advance(
    state: np.ndarray,
    likeness: np.ndarray,
    phrase_energy: np.ndarray,
    energy: np.ndarray,
    earlier_energy: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """A new state, after these frames of the phrase.

    Each inner loop writes one array and has no branches or index arithmetic, so it compiles to vector instructions.
    """
    old, new, moves = state.copy(), state.copy(), np.empty_like(energy)
    for row in rows:
        own, alike = phrase_energy[row], likeness[row]
        new[0, 1], new[1, 1] = old[0, 1] - _PAR * own - _WARP_COST, old[1, 1] + own
        # Wait a frame and then pair, pair at once, or hurry past this frame of the phrase.
        waits, steps, hurries, best = old[0], old[0, 1:], old[0, 2:], new[0, 2:]
        for at in range(len(moves)):
            paired = alike[at] + alike[at] - _PAR * (own + energy[at])
            wait = waits[at] + paired - _PAR * earlier_energy[at] - _WARP_COST
            step, hurry = steps[at] + paired, hurries[at] - _PAR * own - _WARP_COST
            best[at] = max(wait, step, hurry)
            moves[at] = _HURRY if hurry > max(wait, step) else (_WAIT if wait > step else _STEP)
        waits, steps, hurries, best = old[1], old[1, 1:], old[1, 2:], new[1, 2:]
        for at in range(len(moves)):
            best[at] = own + _by_move(
                moves[at], waits[at] + earlier_energy[at] + energy[at], steps[at] + energy[at], hurries[at]
            )
        waits, steps, hurries, best = old[2], old[2, 1:], old[2, 2:], new[2, 2:]
        for at in range(len(moves)):
            best[at] = _by_move(moves[at], waits[at], steps[at], hurries[at])
        old, new = new, old
    return old


@numba.njit(cache=True, fastmath=True)
def _by_move(move: float, wait: float, step: float, hurry: float) -> float:
    return hurry if move == _HURRY else (wait if move == _WAIT else step)


@numba.njit(cache=True, fastmath=True)
def _keep_better(state: np.ndarray, other: np.ndarray, cost: float, uncounted_energy: float) -> None:
    for at in range(state.shape[1]):
        gain = other[0, at] - cost - _JUMP_COST
        if gain > state[0, at]:
            state[0, at], state[1, at], state[2, at] = gain, other[1, at] - uncounted_energy, other[2, at]
