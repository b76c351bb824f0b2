// The text of the files that are pasted into generated programs.
#ifndef DOALL_LIBRARY_H
#define DOALL_LIBRARY_H

#include "frontend/base/arena.h"

extern const char library_types_h[], library_program_h[], library_scalar_h[];
extern const char library_runtime_h[], library_bundle_h[];
extern const char library_host_h[], library_tasks_h[], library_device_cl[], library_nvidia_cl[],
    library_nvidia_probe_cl[], library_nvptx_cl[];
extern const char library_registers_h[], library_vector_c_h[], library_vector_opencl_h[], library_vector_h[];
extern const char library_builtins_cl[], library_vector_math_h[];
extern const char library_sort_h[], library_sort_keys_h[], library_sort_row_h[], library_sort_host_h[];
extern const char library_sort_cpu_cl[], library_sort_gpu_cl[], library_sort_radix_cl[];

// Adds a file without its includes of the project's headers, which are pasted before it.
void library_paste(Arena *arena, Text *text, const char *file);

#endif
