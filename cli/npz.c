// Each member of an archive is a .npy file, which minizip's functions are made to look like a stream for.
#include "cli/npz.h"

#include "cli/npy.h"

#include <errno.h>
#include <limits.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char extension[] = ".npz", member_extension[] = ".npy";

enum { EXTENSION_LENGTH = sizeof extension - 1, CHUNK_BYTES = 1 << 16, ENCRYPTED = 1, UTF8_NAME = 1 << 11 };

int npz_path_length(const char *text) { return path_length(text, extension); }

static const char *given_key(const char *text) {
  const char *end = text + npz_path_length(text);
  return *end && end[1] ? end + 1 : NULL;
}

const char *npz_key(const Result *result) {
  const char *key = given_key(result->path);
  return key ? key : result->parameter->name;
}

typedef struct {
  unz_file_info64 info;
  char name[PATH_MAX], key[PATH_MAX];
} Member;

static bool describe_member(unzFile archive, Member *member) {
  member->name[PATH_MAX - 1] = '\0';
  if (unzGetCurrentFileInfo64(archive, &member->info, member->name, PATH_MAX - 1, NULL, 0, NULL, 0) != UNZ_OK)
    return false;
  int length =
      (int)strlen(member->name) - (has_extension(member->name, member_extension) ? EXTENSION_LENGTH : 0);
  snprintf(member->key, PATH_MAX, "%.*s", length, member->name);
  return true;
}

// Leaves the archive at the member that the input asks for.
static bool find_member(const Input *input, unzFile archive, const char *path, Member *member) {
  const char *key = given_key(input->text), *wanted = key ? key : input->parameter->name;
  char keys[NAME_LIST_BYTES] = "";
  int count = 0, status = unzGoToFirstFile(archive);
  for (; status == UNZ_OK && describe_member(archive, member); status = unzGoToNextFile(archive), count++) {
    if (strcmp(member->key, wanted) == 0 || strcmp(member->name, wanted) == 0) return true;
    list_name(keys, member->key);
  }
  if (count == 0) return input_fail(input, "%s holds no arrays", path);
  if (count == 1 && !key) return true;
  return input_fail(input, "%s has no array `%s`\nhelp: write %s:KEY, where the keys are %s", path, wanted,
                    path, keys);
}

static bool report_damage(const Input *input) {
  if (errno == ENOMEM) return input_out_of_memory(input);
  return input_fail(input,
                    "%s is damaged, or is compressed in a way that NumPy does not use\n"
                    "help: save it again with numpy.savez",
                    input->text);
}

static ssize_t read_from_member(void *archive, char *bytes, size_t count) {
  int got = unzReadCurrentFile(archive, bytes, count < INT_MAX ? (unsigned)count : INT_MAX);
  if (got < 0) errno = EBADMSG;
  return got < 0 ? -1 : got;
}

static bool read_member(Input *input, unzFile archive, const Member *member) {
  if (member->info.flag & ENCRYPTED) return input_fail(input, "%s is encrypted", input->text);
  if (member->info.uncompressed_size > INT64_MAX || unzOpenCurrentFile(archive) != UNZ_OK)
    return report_damage(input);
  FILE *stream = fopencookie(archive, "r", (cookie_io_functions_t){.read = read_from_member});
  if (!stream) return input_out_of_memory(input);
  bool read = npy_read_stream(input, stream, (int64_t)member->info.uncompressed_size);
  fclose(stream);
  // Closing compares the checksum.
  return read && (unzCloseCurrentFile(archive) == UNZ_OK || report_damage(input));
}

bool npz_read(Input *input) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s", npz_path_length(input->text), input->text);
  // Minizip does not say why a file cannot be opened.
  FILE *file = input_open(input, path);
  if (!file) return false;
  fclose(file);
  errno = 0;
  unzFile archive = unzOpen64(path);
  if (!archive && errno == ENOMEM) return input_out_of_memory(input);
  if (!archive)
    return input_fail(input, "%s is cut off, or is not a .npz file\nhelp: write it with numpy.savez", path);
  Member member = {0};
  bool read = find_member(input, archive, path, &member) && read_member(input, archive, &member);
  unzClose(archive);
  return read;
}

static ssize_t write_to_member(void *archive, const char *bytes, size_t count) {
  for (size_t done = 0; done < count; done += CHUNK_BYTES) {
    unsigned length = count - done < CHUNK_BYTES ? (unsigned)(count - done) : CHUNK_BYTES;
    if (zipWriteInFileInZip(archive, bytes + done, length) != ZIP_OK) return 0;
  }
  return (ssize_t)count;
}

// Every member has the first date that the format allows, so that equal results make equal files.
static bool start_member(zipFile archive, const char *name, int method, bool raw) {
  zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  return zipOpenNewFileInZip4_64(archive, name, &info, NULL, 0, NULL, 0, NULL, method, 0, raw, -MAX_WBITS,
                                 DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY, NULL, 0, 0, UTF8_NAME, true) == ZIP_OK;
}

static bool write_member(zipFile archive, const Result *result, doall_error *error) {
  char name[PATH_MAX];
  snprintf(name, sizeof name, "%s%s", npz_key(result), member_extension);
  View view;
  if (!results_view(result, &view, error) || !start_member(archive, name, 0, false)) return false;
  FILE *stream = fopencookie(archive, "w", (cookie_io_functions_t){.write = write_to_member});
  if (!stream) return false;
  npy_write(stream, &view);
  bool failed = ferror(stream);
  return fclose(stream) == 0 && !failed && zipCloseFileInZip(archive) == ZIP_OK;
}

// The bytes are copied as they are, compressed or not.
static bool copy_member(zipFile archive, unzFile old, const Member *member) {
  int method = 0, level = 0, got = 0;
  if (member->info.flag & ENCRYPTED || unzOpenCurrentFile2(old, &method, &level, true) != UNZ_OK ||
      !start_member(archive, member->name, method, true))
    return false;
  char bytes[CHUNK_BYTES];
  while ((got = unzReadCurrentFile(old, bytes, sizeof bytes)) > 0)
    if (!write_to_member(archive, bytes, (size_t)got)) return false;
  return got == 0 &&
         zipCloseFileInZipRaw64(archive, member->info.uncompressed_size, member->info.crc) == ZIP_OK;
}

static bool is_replaced(const Member *member, const Results *members) {
  for (int index = 0; index < members->count; index++)
    if (strcmp(member->key, npz_key(&members->items[index])) == 0) return true;
  return false;
}

static bool keep_others(zipFile archive, const Results *members, const char *path, doall_error *error) {
  errno = 0;
  unzFile old = unzOpen64(path);
  int status = old ? unzGoToFirstFile(old) : UNZ_BADZIPFILE;
  Member member;
  while (status == UNZ_OK && describe_member(old, &member) &&
         (is_replaced(&member, members) || copy_member(archive, old, &member)))
    status = unzGoToNextFile(old);
  bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == ENOMEM;
  if (old) unzClose(old);
  // The old file is not at fault then, and the caller reports the failure to write.
  if (no_room) return status == UNZ_END_OF_LIST_OF_FILE;
  return status == UNZ_END_OF_LIST_OF_FILE ||
         doall_fail(
             error, DOALL_BAD_INPUT,
             "cannot keep the other arrays of %s\nhelp: remove the file, or leave out :KEY to replace it",
             path);
}

// Minizip writes to the caller's file, which the caller closes.
static voidpf lend_file(voidpf file, const void *name, int mode) {
  (void)name, (void)mode;
  return file;
}

static int keep_file(voidpf file, voidpf stream) {
  (void)file, (void)stream;
  return 0;
}

bool npz_write(FILE *file, const Results *members, const char *old_path, doall_error *error) {
  zlib_filefunc64_def functions;
  fill_fopen64_filefunc(&functions);
  functions.opaque = file;
  functions.zopen64_file = lend_file;
  functions.zclose_file = keep_file;
  zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &functions);
  bool written = archive != NULL, keeps = false;
  for (const Result *result = members->items; written && result < members->items + members->count; result++) {
    keeps |= given_key(result->path) != NULL;
    written = write_member(archive, result, error);
  }
  struct stat old;
  if (written && keeps && stat(old_path, &old) == 0 && old.st_size > 0)
    written = keep_others(archive, members, old_path, error);
  return archive && zipClose(archive, NULL) == ZIP_OK && written;
}
