"""All that touches numba's insides. It is imported only when a kernel is needed, and no algorithm depends on it."""
