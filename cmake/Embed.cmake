# doall_embed_object(NAME INPUTS... [DEPENDS ...]) links objects, archives and linker options into one object
# file, and writes NAME.c, which holds that file's bytes from the symbol embedded_NAME to embedded_NAME_end.
# Private names become local to the object, so that a user's function may have one of them.
function(doall_embed_object name)
  cmake_parse_arguments(PARSE_ARGV 1 embed "" "" DEPENDS)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.embedded)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -Wl,--strip-debug -o ${object} ${embed_UNPARSED_ARGUMENTS}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=doall_* --keep-global-symbol=main ${object}
    DEPENDS ${embed_DEPENDS}
    COMMAND_EXPAND_LISTS VERBATIM)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.c.in ${name}.c @ONLY)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${name}.c PROPERTIES OBJECT_DEPENDS ${object})
endfunction()
