# Defines the targets Doall::doall (the compiler and the runtime), Doall::doall_runtime and Doall::command.
if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Doall_FOUND FALSE)
  set(Doall_NOT_FOUND_MESSAGE "Doall needs CMake 3.20 or later")
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/DoallTargets.cmake")

cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# doall_add_library(TARGET FILE [PREFIX name] [DEFINES NAME=VALUE...] [OPTIONS option...])
#
# Compiles a Doall file into the shared library libTARGET.so. Whatever links to TARGET can include TARGET.h,
# whose functions start with the prefix, by default the target's name. OPTIONS go to `doall build`.
function(doall_add_library target source)
  cmake_parse_arguments(PARSE_ARGV 2 given "" PREFIX "DEFINES;OPTIONS")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "doall_add_library takes one file, which may import others, but was also given: "
                        "${given_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT given_PREFIX)
    string(MAKE_C_IDENTIFIER "${target}" given_PREFIX)
  endif()
  list(TRANSFORM given_DEFINES PREPEND "--define=")
  get_filename_component(source "${source}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.doall.dir")
  set(stem "${folder}/lib${target}")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT "${stem}.so" "${folder}/${target}.h"
    COMMAND Doall::command build "${source}" --emit lib -o "${stem}.so" --prefix "${given_PREFIX}" --depfile
            "${stem}.d" ${given_DEFINES} ${given_OPTIONS}
    COMMAND "${CMAKE_COMMAND}" -E rename "${stem}.h" "${folder}/${target}.h"
    DEPENDS "${source}" Doall::command
    DEPFILE "${stem}.d"
    COMMENT "Building Doall library lib${target}.so"
    VERBATIM)
  add_custom_target(${target}_doall ALL DEPENDS "${stem}.so" "${folder}/${target}.h")
  add_library(${target} SHARED IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${stem}.so" IMPORTED_NO_SONAME ON
                                             INTERFACE_INCLUDE_DIRECTORIES "${folder}")
  add_dependencies(${target} ${target}_doall)
endfunction()

cmake_policy(POP)
