find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(doall_runtime STATIC ${sources})
target_compile_definitions(doall_runtime PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_include_directories(doall_runtime SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(doall_runtime PRIVATE OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
