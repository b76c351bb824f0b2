file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(doall_frontend STATIC ${sources})
target_link_libraries(doall_frontend PUBLIC isl m)
