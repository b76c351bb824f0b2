# The shared libraries, and all that `cmake --install` and CPack put in place. Nothing installed holds its own
# path, so the whole tree may be moved.
include(CMakePackageConfigHelpers)

# Each shared library is whole in itself: the compiler's has its own copy of the runtime, whose private
# functions it calls.
function(doall_shared_library name)
  set(target ${name}_shared)
  file(CONFIGURE OUTPUT ${target}.c CONTENT "// All of the code comes from the static libraries.\n")
  add_library(${target} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${target}.c)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
  target_link_libraries(${target} PRIVATE -Wl,--whole-archive ${ARGN} -Wl,--no-whole-archive)
  target_include_directories(
    ${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(
    ${target}
    PROPERTIES OUTPUT_NAME ${name}
               EXPORT_NAME ${name}
               VERSION ${PROJECT_VERSION}
               SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
               LINK_DEPENDS ${exports})
  install(TARGETS ${target} EXPORT DoallTargets)
endfunction()

doall_shared_library(doall doall doall_runtime)
doall_shared_library(doall_runtime doall_runtime)
set_target_properties(doall_command PROPERTIES EXPORT_NAME command)
install(TARGETS doall_command EXPORT DoallTargets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/doall TYPE INCLUDE PATTERN scalar.h EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/doall)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/samples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/doall)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/editors DESTINATION ${CMAKE_INSTALL_DATADIR}/doall)

add_custom_command(
  OUTPUT doall.1
  COMMAND ${CMAKE_COMMAND} -E env DOALL=$<TARGET_FILE:doall_command> awk -v version=${PROJECT_VERSION} -v page=doall.1 -f
          ${CMAKE_CURRENT_SOURCE_DIR}/manual.awk ${CMAKE_CURRENT_SOURCE_DIR}/doall.1.in
  DEPENDS doall_command manual.awk doall.1.in
  VERBATIM)
add_custom_target(doall_manual ALL DEPENDS doall.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/doall.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES doall.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME doall)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Doall)
write_basic_package_version_file(DoallConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT DoallTargets NAMESPACE Doall:: DESTINATION ${config_folder})
install(FILES DoallConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/DoallConfigVersion.cmake DESTINATION ${config_folder})

function(doall_pkg_config package library summary)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(doall.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

doall_pkg_config(doall doall "The Doall compiler and its runtime")
doall_pkg_config(doall-runtime doall_runtime "The runtime of compiled Doall programs")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME doall)
set(CPACK_PACKAGE_CONTACT "The Doall project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${PROJECT_DESCRIPTION})
set(CPACK_PACKAGE_DESCRIPTION "Doall checks which loops of an array program are independent, and runs them as\n\
OpenCL kernels. This package holds the command, the C libraries and their headers.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# Beyond the libraries that are linked, a run needs a C compiler for its host code and a driver for its kernels.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc, libc6-dev, pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "graphviz")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-15, libclc-15, lld, llvm-spirv-15")
include(CPack)
