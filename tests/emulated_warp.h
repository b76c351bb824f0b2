// NVIDIA's instructions as PTX defines them, in OpenCL C, so that the kernels which use them can run
// anywhere. Every such kernel starts by asking for its local id, which is where the warps get memory to talk
// through.
#define DOALL_NVIDIA_EMULATED
#define get_local_id(dimension)                                                                              \
  get_local_id(dimension);                                                                                   \
  const int emulated_item = get_local_id(0);                                                                 \
  local double emulated[3][512]

#define DOALL_NVIDIA_SHUFFLE(T)
#define EMULATED_SHUFFLE(T, value, distance)                                                                 \
  ({                                                                                                         \
    *(local T *)&emulated[0][emulated_item] = (value);                                                       \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                            \
    T received = *(local T *)&emulated[0][(emulated_item & ~31) | ((emulated_item ^ (distance)) & 31)];      \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                            \
    received;                                                                                                \
  })
#define shuffle_u8(value, distance) EMULATED_SHUFFLE(uchar, value, distance)
#define shuffle_i8(value, distance) EMULATED_SHUFFLE(char, value, distance)
#define shuffle_i32(value, distance) EMULATED_SHUFFLE(int, value, distance)
#define shuffle_i64(value, distance) EMULATED_SHUFFLE(long, value, distance)
#define shuffle_f32(value, distance) EMULATED_SHUFFLE(float, value, distance)
#define shuffle_f64(value, distance) EMULATED_SHUFFLE(double, value, distance)

#define doall_mma(sums, rows, column)                                                                        \
  do {                                                                                                       \
    emulated[0][emulated_item] = (rows)[0], emulated[1][emulated_item] = (rows)[1],                          \
    emulated[2][emulated_item] = (column);                                                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                            \
    for (int e = 0; e < 16; e++)                                                                             \
      (sums)[e / 4] += emulated[e / 8][(emulated_item & ~3) + e % 4] *                                       \
                       emulated[2][(emulated_item & ~31) + (emulated_item % 4 * 2 + e / 4 % 2) * 4 + e % 4]; \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                            \
  } while (0)
#define doall_mma_wide doall_mma
