file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

file(GLOB embedded CONFIGURE_DEPENDS library/*.h library/*.cl picture/page.css picture/page.js)
list(FILTER embedded EXCLUDE REGEX "/library\\.h$")
foreach(header types.h program.h scalar.h runtime.h bundle.h)
  list(APPEND embedded ${PROJECT_SOURCE_DIR}/include/doall/${header})
endforeach()
add_custom_command(
  OUTPUT library.c
  COMMAND ${CMAKE_COMMAND} "-DINPUTS=${embedded}" -DOUTPUT=library.c -P ${CMAKE_CURRENT_SOURCE_DIR}/library/embed.cmake
  DEPENDS ${embedded} library/embed.cmake
  VERBATIM)

doall_embed_object(runtime -Wl,--whole-archive $<TARGET_FILE:doall_runtime> DEPENDS doall_runtime)

find_library(JANSSON_LIBRARY jansson REQUIRED)
add_library(doall STATIC ${sources} library.c ${CMAKE_CURRENT_BINARY_DIR}/runtime.c)
set_source_files_properties(driver/compile.c PROPERTIES COMPILE_DEFINITIONS DOALL_VERSION="${PROJECT_VERSION}")
set_source_files_properties(build/link.c PROPERTIES COMPILE_DEFINITIONS DOALL_LINK_FLAGS="${sanitizers}")
target_include_directories(doall SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${OpenCL_INCLUDE_DIR})
target_compile_definitions(doall PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(doall PUBLIC doall_frontend doall_runtime ${JANSSON_LIBRARY} ${CMAKE_DL_LIBS})
