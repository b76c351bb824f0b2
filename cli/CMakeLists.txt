find_library(CSV_LIBRARY csv REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c lsp/*.c)
add_executable(doall_command ${sources})
set_target_properties(doall_command PROPERTIES OUTPUT_NAME doall RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(doall_command SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(doall_command PRIVATE doall ${CSV_LIBRARY} ${JANSSON_LIBRARY} m)
