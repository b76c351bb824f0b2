"""How the Numba peers are compiled. Each takes its program's parameters, and then the results, zeroed."""

from numba import get_num_threads, njit

THREADS = get_num_threads()

parallel = njit(parallel=True, fastmath=True, error_model="numpy", cache=True)
# For loops of which none is both parallel and long enough to share.
serial = njit(fastmath=True, error_model="numpy", cache=True)
