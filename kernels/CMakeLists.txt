file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

file(GLOB embedded CONFIGURE_DEPENDS library/*.h library/*.cl picture/page.css picture/page.js)
list(FILTER embedded EXCLUDE REGEX "/library\\.h$")
foreach(header types.h program.h scalar.h)
  list(APPEND embedded ${PROJECT_SOURCE_DIR}/include/doall/${header})
endforeach()
add_custom_command(
  OUTPUT library.c
  COMMAND ${CMAKE_COMMAND} "-DINPUTS=${embedded}" -DOUTPUT=library.c -P ${CMAKE_CURRENT_SOURCE_DIR}/library/embed.cmake
  DEPENDS ${embedded} library/embed.cmake
  VERBATIM)

add_library(doall STATIC ${sources} library.c)
set_source_files_properties(driver/compile.c PROPERTIES COMPILE_DEFINITIONS DOALL_VERSION="${PROJECT_VERSION}")
target_link_libraries(doall PUBLIC doall_frontend doall_runtime ${CMAKE_DL_LIBS})
