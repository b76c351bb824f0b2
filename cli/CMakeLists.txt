# Built executables hold the file code, and may need no shared library of ours or of anyone else's.
set(file_libraries "")
foreach(name IN ITEMS csv minizip png16 z)
  find_library(STATIC_${name}_LIBRARY lib${name}.a REQUIRED)
  list(APPEND file_libraries ${STATIC_${name}_LIBRARY})
endforeach()

# The launcher takes from this archive only what `doall run` uses.
file(GLOB sources CONFIGURE_DEPENDS *.c lsp/*.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(doall_cli STATIC ${sources})
target_include_directories(doall_cli SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(doall_cli PUBLIC doall ${file_libraries} ${JANSSON_LIBRARY} m)

add_library(doall_launcher OBJECT launcher/main.c)
doall_embed_object(
  launcher $<TARGET_OBJECTS:doall_launcher> $<TARGET_FILE:doall_cli> $<TARGET_FILE:doall_runtime> ${file_libraries}
  DEPENDS doall_launcher $<TARGET_OBJECTS:doall_launcher> doall_cli doall_runtime)

add_executable(doall_command main.c ${CMAKE_CURRENT_BINARY_DIR}/launcher.c)
set_target_properties(doall_command PROPERTIES OUTPUT_NAME doall RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(doall_command PRIVATE doall_cli)
