file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(doall STATIC ${sources})
set_source_files_properties(driver/compile.c PROPERTIES COMPILE_DEFINITIONS DOALL_VERSION="${PROJECT_VERSION}")
target_link_libraries(doall PUBLIC doall_frontend doall_runtime ${CMAKE_DL_LIBS})
