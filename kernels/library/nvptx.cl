// The 64-bit atomics, which NVIDIA's own compiler has and libclc lacks. This goes before the kernels when
// clang makes PTX of them.
#define atom_add(word, value) __atomic_fetch_add(word, value, __ATOMIC_RELAXED)
#define atom_and(word, value) __atomic_fetch_and(word, value, __ATOMIC_RELAXED)
#define atom_or(word, value) __atomic_fetch_or(word, value, __ATOMIC_RELAXED)
#define atom_xor(word, value) __atomic_fetch_xor(word, value, __ATOMIC_RELAXED)
#define atom_min(word, value) __atomic_fetch_min(word, value, __ATOMIC_RELAXED)
#define atom_max(word, value) __atomic_fetch_max(word, value, __ATOMIC_RELAXED)
#define atom_cmpxchg(word, expected, value) __sync_val_compare_and_swap(word, expected, value)
