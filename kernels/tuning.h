// Tile and work-group sizes: one table of named settings, which `doall tune` searches.
#ifndef DOALL_TUNING_H
#define DOALL_TUNING_H

#include <stdbool.h>

// X(enumerator, name, mapping, family, default, legal values...)
// The settings of a family shape the same kernels, so they have to be searched together.
#define TUNING_SETTINGS(X)                                                                                   \
  /* A product on a CPU: the depth that is packed at a time, as a percentage of the usual one, */            \
  X(CPU_DEPTH, "cpu_depth", CPU, "panel", 100, 25, 50, 75, 100, 150, 200)                                    \
  /* the eighths of the level 2 cache that packed columns fill, */                                           \
  X(CPU_PANELS, "cpu_panels", CPU, "panel", 5, 1, 2, 3, 5, 7, 10)                                            \
  /* the most vectors across a tile, and the most rows in a task. */                                         \
  X(CPU_VECTORS, "cpu_vectors", CPU, "panel", 3, 2, 3)                                                       \
  X(CPU_TASK_ROWS, "cpu_task_rows", CPU, "panel", 2048, 256, 512, 1024, 2048, 4096)                          \
  /* A stencil's time tiles: the percentage of the level 1 cache that one sweep of a tile fills, */          \
  X(TIME_TILE, "time_tile", CPU, "time", 100, 1, 40, 75, 100, 150, 600)                                      \
  /* the percentage of the level 2 cache for the rows that a tile leaves to the next, */                     \
  X(TIME_WINDOW, "time_window", CPU, "time", 50, 1, 25, 50, 80, 400)                                         \
  /* the bytes in a tile's stretch of one row, and the most steps in a block. */                             \
  X(TIME_ROW_BYTES, "time_row_bytes", CPU, "time", 2048, 256, 1024, 2048, 4096, 16384)                       \
  X(TIME_STEPS, "time_steps", CPU, "time", 96, 12, 48, 96, 384)                                              \
  /* The items of a work-group, in every kernel but a product or a sort. */                                  \
  X(GROUP, "group", GPU, "loop", 256, 32, 64, 128, 256, 512)                                                 \
  /* The iterations that an item takes at a time. */                                                         \
  X(RUN, "run", GPU, "loop", 4, 1, 2, 4, 8, 16)                                                              \
  /* The work-groups that fill the device, and that a reduction or a scan is cut up for. */                  \
  X(BUSY_GROUPS, "busy_groups", GPU, "loop", 1024, 4, 64, 256, 512, 1024, 2048, 4096)                        \
  /* The runs that an item gets of a row, before more items share that row. */                               \
  X(TEAM_RUNS, "team_runs", GPU, "team", 4, 1, 2, 4, 8, 16)                                                  \
  /* The columns of a stencil's or a transpose's tile, and its rows for each item. */                        \
  X(TILE_COLUMNS, "tile_columns", GPU, "tile", 64, 16, 32, 64, 128)                                          \
  X(TILE_ROWS, "tile_rows", GPU, "tile", 4, 1, 2, 4, 8)                                                      \
  /* A stencil goes through local memory if it reads this many points of one plane. */                       \
  X(STENCIL_POINTS, "stencil_points", GPU, "tile", 8, 3, 8, 16, 64)                                          \
  /* The local memory for a work-group's own copies of a histogram. */                                       \
  X(HISTOGRAM_BYTES, "histogram_bytes", GPU, "histogram", 16384, 4096, 8192, 16384, 32768)                   \
  /* A large product: a work-group's tile, an item's share of it, and the depth that is loaded at a time. */ \
  X(PRODUCT_ROWS, "product_rows", GPU, "product", 128, 64, 128, 256)                                         \
  X(PRODUCT_COLUMNS, "product_columns", GPU, "product", 128, 64, 128, 256)                                   \
  X(PRODUCT_ITEM_ROWS, "product_item_rows", GPU, "product", 8, 4, 8, 16)                                     \
  X(PRODUCT_ITEM_COLUMNS, "product_item_columns", GPU, "product", 8, 4, 8, 16)                               \
  X(PRODUCT_SLAB, "product_slab", GPU, "product", 8, 8, 16, 32)                                              \
  /* A product takes smaller tiles, or splits its depth, if it would have fewer than this many. */           \
  X(PRODUCT_TILES, "product_tiles", GPU, "product", 128, 1, 16, 64, 128, 256)                                \
  /* The keys that an item holds in a pass of the radix sort. An odd number keeps items in different banks.  \
   */                                                                                                        \
  X(SORT_KEYS, "sort_keys", GPU, "sort", 11, 3, 7, 11, 15, 19)

typedef enum {
#define X(id, ...) SETTING_##id,
  TUNING_SETTINGS(X)
#undef X
      SETTING_COUNT
} Setting;

typedef enum { MAPPING_CPU, MAPPING_GPU } Mapping;

enum { SETTING_VALUES = 8 }; // at most

typedef struct {
  const char *name, *family;
  Mapping mapping;
  int standard;                   // the default
  int values[SETTING_VALUES + 1]; // the legal ones, then 0
} SettingInfo;

// A zero stands for the default, so a zeroed tuning is the standard one.
typedef struct {
  int values[SETTING_COUNT];
} Tuning;

const SettingInfo *tuning_info(Setting setting);
int tuning_get(const Tuning *tuning, Setting setting);
// Whether each value is legal, and they go together on a device whose work-groups have at most `group_limit`
// items. The mappings give right answers with any legal values: they shrink what does not fit.
bool tuning_is_valid(const Tuning *tuning, int group_limit);
// Sets those that a text such as "group=128,run=8" names. False, with nothing set, if a name is unknown or a
// value is not legal.
bool tuning_parse(Tuning *tuning, const char *text);

#endif
