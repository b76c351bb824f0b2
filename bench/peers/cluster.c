// The product, n-body and thermal samples as the same loops in C with MPI, one thread on each rank.
//
//   cluster NAME SIZE STEPS FOLDER
//
// reads the raw f32 files FOLDER/0, FOLDER/1 and so on, writes FOLDER/result, and prints the median seconds
// of some runs. The inputs are in place before a run starts, and the result stays divided until the last has
// ended.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS = 3, INPUTS = 3, PATH_BYTES = 4096 };

typedef struct {
  int rank, ranks, steps;
  long n, first, end; // this rank has rows `first` up to `end` of n
  float *inputs[INPUTS], *result, *spare;
} Work;

static long first_row(const Work *w, int rank) { return w->n * rank / w->ranks; }

static void share_rows(const Work *w, float *array, long width) {
  int counts[w->ranks], starts[w->ranks];
  for (int rank = 0; rank < w->ranks; rank++) {
    starts[rank] = (int)(first_row(w, rank) * width);
    counts[rank] = (int)(first_row(w, rank + 1) * width) - starts[rank];
  }
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, array, counts, starts, MPI_FLOAT, MPI_COMM_WORLD);
}

static void matmul(Work *w) {
  const float *restrict a = w->inputs[0], *restrict b = w->inputs[1];
  float *restrict c = w->result;
  long n = w->n;
  for (long i = w->first; i < w->end; i++) {
    for (long j = 0; j < n; j++) c[i * n + j] = 0;
    for (long k = 0; k < n; k++)
      for (long j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
  }
}

static void nbody(Work *w) {
  const float dt = 1e-4F, softening = 0.01F, *restrict mass = w->inputs[2];
  float *position = w->result, *velocity = w->spare;
  for (int t = 0; t < w->steps; t++) {
    share_rows(w, position, 3);
    for (long i = w->first; i < w->end; i++) {
      float ax = 0, ay = 0, az = 0;
      for (long j = 0; j < w->n; j++) {
        float dx = position[3 * j] - position[3 * i], dy = position[3 * j + 1] - position[3 * i + 1];
        float dz = position[3 * j + 2] - position[3 * i + 2];
        float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + softening);
        float pull = mass[j] * inverse * inverse * inverse;
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
      }
      velocity[3 * i] += dt * ax;
      velocity[3 * i + 1] += dt * ay;
      velocity[3 * i + 2] += dt * az;
    }
    for (long i = 3 * w->first; i < 3 * w->end; i++) position[i] += dt * velocity[i];
  }
}

static inline float heat(float here, float around, float power) {
  return here + power + 0.2F * (around - 4 * here) + 0.01F * (300 - here);
}

static void thermal_row(const Work *w, long i) {
  long n = w->n;
  const float *restrict row = w->result + i * n, *restrict power = w->inputs[1] + i * n;
  const float *restrict up = i > 0 ? row - n : row, *restrict down = i < n - 1 ? row + n : row;
  float *restrict next = w->spare + i * n;
  next[0] = heat(row[0], up[0] + down[0] + row[0] + row[1], power[0]);
  for (long j = 1; j < n - 1; j++)
    next[j] = heat(row[j], up[j] + down[j] + row[j - 1] + row[j + 1], power[j]);
  next[n - 1] = heat(row[n - 1], up[n - 1] + down[n - 1] + row[n - 2] + row[n - 1], power[n - 1]);
}

static void thermal(Work *w) {
  int n = (int)w->n;
  for (int t = 0; t < w->steps; t++) {
    MPI_Request requests[4];
    MPI_Status statuses[4];
    int count = 0;
    if (w->rank > 0) {
      MPI_Irecv(w->result + (w->first - 1) * n, n, MPI_FLOAT, w->rank - 1, 0, MPI_COMM_WORLD,
                &requests[count++]);
      MPI_Isend(w->result + w->first * n, n, MPI_FLOAT, w->rank - 1, 0, MPI_COMM_WORLD, &requests[count++]);
    }
    if (w->rank < w->ranks - 1) {
      MPI_Irecv(w->result + w->end * n, n, MPI_FLOAT, w->rank + 1, 0, MPI_COMM_WORLD, &requests[count++]);
      MPI_Isend(w->result + (w->end - 1) * n, n, MPI_FLOAT, w->rank + 1, 0, MPI_COMM_WORLD,
                &requests[count++]);
    }
    for (long i = w->first + 1; i < w->end - 1; i++) thermal_row(w, i);
    MPI_Waitall(count, requests, statuses);
    thermal_row(w, w->first);
    thermal_row(w, w->end - 1);
    float *next = w->spare;
    w->spare = w->result;
    w->result = next;
  }
}

static FILE *open_in(const char *folder, const char *name, const char *mode) {
  char path[PATH_BYTES];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return fopen(path, mode);
}

// Every input fits in `count` elements.
static float *read_input(const char *folder, int index, size_t count) {
  float *elements = calloc(count, sizeof *elements);
  FILE *file = open_in(folder, (char[]){(char)('0' + index), 0}, "rb");
  if (!elements || (file && fread(elements, sizeof *elements, count, file) == 0))
    MPI_Abort(MPI_COMM_WORLD, 1);
  if (file) fclose(file);
  return elements;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_seconds(void (*loops)(Work *), Work *w, size_t count) {
  double seconds[RUNS + 1];
  for (int run = 0; run <= RUNS; run++) {
    memcpy(w->result, w->inputs[0], count * sizeof(float));
    memcpy(w->spare, w->inputs[1], count * sizeof(float));
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    loops(w);
    MPI_Barrier(MPI_COMM_WORLD);
    seconds[run] = MPI_Wtime() - start;
  }
  qsort(seconds + 1, RUNS, sizeof *seconds, compare);
  return seconds[1 + RUNS / 2];
}

int main(int count, char **words) {
  if (count != 5) return 2;
  MPI_Init(&count, &words);
  Work w = {.n = strtol(words[2], NULL, 10), .steps = (int)strtol(words[3], NULL, 10)};
  MPI_Comm_rank(MPI_COMM_WORLD, &w.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &w.ranks);
  w.first = first_row(&w, w.rank);
  w.end = first_row(&w, w.rank + 1);
  void (*loops)(Work *) = !strcmp(words[1], "matmul") ? matmul : !strcmp(words[1], "nbody") ? nbody : thermal;
  long width = loops == nbody ? 3 : w.n;
  size_t elements = (size_t)(w.n * width);
  for (int index = 0; index < INPUTS; index++) w.inputs[index] = read_input(words[4], index, elements);
  w.result = read_input(words[4], 0, elements);
  w.spare = read_input(words[4], 1, elements);
  double seconds = median_seconds(loops, &w, elements);
  share_rows(&w, w.result, width);
  if (w.rank == 0) {
    FILE *file = open_in(words[4], "result", "wb");
    if (!file || fwrite(w.result, sizeof(float), elements, file) != elements || fclose(file) != 0)
      MPI_Abort(MPI_COMM_WORLD, 1);
    printf("%.9g\n", seconds);
  }
  for (int index = 0; index < INPUTS; index++) free(w.inputs[index]);
  free(w.result);
  free(w.spare);
  MPI_Finalize();
  return 0;
}
