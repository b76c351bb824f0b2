// The basic 64-bit atomics, which NVIDIA's own compiler has and libclc lacks. This goes before the kernels
// when clang makes PTX of them.
#define atom_add(word, value) __sync_fetch_and_add(word, value)
#define atom_cmpxchg(word, expected, value) __sync_val_compare_and_swap(word, expected, value)
