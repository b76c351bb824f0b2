// The host's side of a sort. SORT_KERNEL is the number of this kind's first kernel. SORT_GROUP, the size of a
// work-group, SORT_KEYS and SORT_BUSY_GROUPS are defined for the GPU mapping, and SORT_ON_HOST when small
// sorts may do without kernels.
#define SORT_READ(array) DOALL_ARRAY(array, DOALL_READ)
#define SORT_WRITE(array) DOALL_ARRAY(array, DOALL_READ | DOALL_WRITE)
#define SORT_NUMBER(number) DOALL_SCALAR(i64, number)
#define SORT_SCRATCH(T, count)                                                                               \
  doall_create(run, site,                                                                                    \
               sizeof(T) == 1   ? DOALL_U8                                                                   \
               : sizeof(T) == 2 ? DOALL_U16                                                                  \
               : sizeof(T) == 4 ? DOALL_U32                                                                  \
                                : DOALL_U64,                                                                 \
               1, (i64[]){count})

#ifdef SORT_ON_HOST
static void SORT(on_host)(doall_run *run, int site, doall_array *to, doall_array *from, i64 rows,
                          i64 length) {
  doall_array *spare = SORT_SCRATCH(SORT(item), length),
              *words = SORT_SCRATCH(u32, length + SORT_LIST_AT(length));
  u32 *counts = doall_acquire(run, words, DOALL_WRITE);
  SORT(space) space = {doall_acquire(run, spare, DOALL_WRITE), counts, counts + length};
  SORT(rows)(doall_acquire(run, to, DOALL_WRITE), doall_acquire(run, from, DOALL_READ), rows, length, space);
  doall_release(run, words);
  doall_release(run, spare);
}
#endif

#ifdef SORT_GROUP
// The passes go back and forth between two arrays, and start so that the last one writes the result.
static void SORT(by_radix)(doall_run *run, int site, doall_array *to, doall_array *from, i64 rows,
                           i64 length) {
  const i64 tile = SORT_GROUP * SORT_KEYS, count = rows * length, passes = sizeof(SORT_BITS);
  i64 piece_length =
      tile * doall_sort_shares(doall_sort_shares(length, tile), doall_sort_shares(SORT_BUSY_GROUPS, rows));
  i64 pieces = doall_sort_shares(length, piece_length);
  i64 lanes = (i64)1 << (doall_sort_bits(doall_sort_min(pieces, doall_sort_min(SORT_LANES, SORT_GROUP))) - 1);
  doall_array *counts = SORT_SCRATCH(u32, rows * (pieces + 1) * SORT_DIGITS), *unused = SORT_SCRATCH(i64, 0);
  doall_array *elements[2] = {SORT_PLACES ? SORT_SCRATCH(SORT_BITS, count) : to,
                              SORT_SCRATCH(SORT_BITS, count)};
  doall_array *places[2] = {SORT_SCRATCH(u32, SORT_PLACES * count), SORT_SCRATCH(u32, SORT_PLACES * count)};
  for (i64 pass = 0, side = (passes - 1) % 2; pass < passes; from = elements[side], side = !side, pass++) {
    doall_launch(run, SORT_KERNEL + 1, rows * pieces, SORT_GROUP, 6,
                 (doall_argument[]){SORT_WRITE(counts), SORT_READ(from), SORT_NUMBER(length),
                                    SORT_NUMBER(pieces), SORT_NUMBER(piece_length), SORT_NUMBER(8 * pass)});
    doall_launch(run, SORT_KERNEL + 2, rows * SORT_DIGITS * lanes / SORT_GROUP, SORT_GROUP, 3,
                 (doall_argument[]){SORT_WRITE(counts), SORT_NUMBER(pieces), SORT_NUMBER(lanes)});
    doall_launch(run, SORT_KERNEL + 3, rows * pieces, SORT_GROUP, 10,
                 (doall_argument[]){SORT_WRITE(elements[side]), SORT_WRITE(places[side]),
                                    SORT_WRITE(SORT_PLACES ? to : unused), SORT_READ(from),
                                    SORT_READ(places[!side]), SORT_READ(counts), SORT_NUMBER(length),
                                    SORT_NUMBER(pieces), SORT_NUMBER(piece_length), SORT_NUMBER(8 * pass)});
  }
  doall_array *scratch[] = {places[1], places[0], elements[1], unused, counts};
  for (size_t i = 0; i < sizeof scratch / sizeof *scratch; i++) doall_release(run, scratch[i]);
  if (SORT_PLACES) doall_release(run, elements[0]);
}

static void SORT(on_device)(doall_run *run, int site, doall_array *to, doall_array *from, i64 rows,
                            i64 length) {
  const i64 tile = SORT_GROUP * SORT_HELD, padded = (i64)1 << doall_sort_bits(length - 1);
  if (padded > tile)
    SORT(by_radix)(run, site, to, from, rows, length);
  else
    doall_launch(run, SORT_KERNEL, doall_sort_shares(rows * padded, tile), SORT_GROUP, 5,
                 (doall_argument[]){SORT_WRITE(to), SORT_READ(from), SORT_NUMBER(rows), SORT_NUMBER(length),
                                    SORT_NUMBER(padded)});
}
#else
static void SORT(on_device)(doall_run *run, int site, doall_array *to, doall_array *from, i64 rows,
                            i64 length) {
  i64 workers = run->call->workers;
  bool by_rows = length < SORT_LONG_ROW || (rows >= SORT_ROWS_TO_SHARE * workers && !SORT_COUNTED);
  if (by_rows) workers = doall_sort_min(workers, rows);
  i64 items = by_rows ? workers * length : SORT_COUNTED ? 0 : workers * SORT_CACHED + length;
  i64 plan_bytes = by_rows ? 0 : sizeof(doall_sort_plan) + workers * sizeof(doall_sort_part);
  i64 buckets = SORT_COUNTED ? (i64)SORT_LAST_KEY + 1
                             : doall_sort_min(length / SORT_BUCKET + 4 * workers, SORT_MOST_BUCKETS);
  doall_array *spare = SORT_SCRATCH(SORT(item), items), *plan = SORT_SCRATCH(u64, plan_bytes / 8);
  doall_array *words = SORT_SCRATCH(u32, workers * SORT_FINE + SORT_LIST_AT(items));
  for (i64 row = 0; row < (by_rows ? 1 : rows); row++)
    for (int phase = by_rows ? SORT_ROWS : SORT_SAMPLE; phase <= (by_rows ? SORT_ROWS : SORT_FINISH);
         phase++) {
      if (SORT_COUNTED && (phase == SORT_SAMPLE || phase == SORT_SCATTER)) continue;
      doall_launch(run, SORT_KERNEL, phase == SORT_SAMPLE ? 1 : workers, 1, 9,
                   (doall_argument[]){SORT_WRITE(to), SORT_READ(from), SORT_WRITE(spare), SORT_WRITE(words),
                                      SORT_WRITE(plan), SORT_NUMBER(phase), SORT_NUMBER(by_rows ? rows : row),
                                      SORT_NUMBER(length), SORT_NUMBER(buckets)});
    }
  doall_release(run, words);
  doall_release(run, plan);
  doall_release(run, spare);
}
#endif

static void SORT(all)(doall_run *run, int site, doall_array *to, doall_array *from, i64 rows, i64 length) {
  if (rows == 0 || length == 0) return;
  if (length > UINT32_MAX) DOALL_FAIL(site, length);
#ifdef SORT_ON_HOST
  if (rows * length < SORT_HOST_LIMIT) {
    SORT(on_host)(run, site, to, from, rows, length);
    return;
  }
#endif
  SORT(on_device)(run, site, to, from, rows, length);
}
