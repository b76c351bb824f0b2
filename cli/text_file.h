// Reading a text file whole.
#ifndef DOALL_TEXT_FILE_H
#define DOALL_TEXT_FILE_H

#include "cli/input.h"

// The text of the file that an input names, to be freed; or NULL after an error. It has no byte order mark,
// UTF-16 has become UTF-8, and every line ends in "\n".
char *text_file_read(const Input *input);

#endif
