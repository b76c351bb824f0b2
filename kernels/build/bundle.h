// The entry points of an executable, a library or a C file, each compiled for several kinds of machine.
#ifndef DOALL_BUILD_BUNDLE_H
#define DOALL_BUILD_BUNDLE_H

#include "kernels/build/build.h"

// One translation unit of host code. Variants that come out the same share it.
typedef struct {
  const char *symbol; // of its doall_program
  const char *host, *kernels;
  doall_level level;
  bool strict_fp, has_tasks;
  LIST(doall_binary) binaries;
} Part;

typedef struct {
  doall_variant facts; // without the program and the binaries, which are the part's
  Part *part;
} Variant;

typedef struct {
  const doall_signature *signature;
  LIST(Variant) variants;
} Entry;

typedef struct {
  const char *prefix; // of its names in C
  LIST(Entry) entries;
  int default_entry;
  LIST(Part *) parts;
} Bundle;

// variants.c. The bundle has its prefix already.
bool variants_compile(Build *build, Bundle *bundle);

// tables.c. C that defines the bundle as `declaration`, such as "const doall_bundle name".
const char *tables_write(Build *build, const Bundle *bundle, const char *declaration);

// interface.c
typedef struct {
  const char *header;
  const char *functions; // C that needs the header, and the bundle as `doall_built_bundle`
  Names exported;
} Interface;

// A prefix from the options, or else from the name `stem`; or NULL after an error.
const char *interface_prefix(Build *build, const char *stem);
Interface interface_write(Build *build, const Bundle *bundle);

// link.c
bool link_executable(Build *build);
bool link_library(Build *build);
bool link_source(Build *build);

#endif
