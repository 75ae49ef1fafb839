include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mbica)
install(TARGETS mbica EXPORT mbica-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/mbica TYPE INCLUDE)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/mbica)
install(EXPORT mbica-targets NAMESPACE mbica:: DESTINATION ${config_dir})

# As the shared library's name says, each minor release may break its users.
write_basic_package_version_file(mbica-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/mbica-config.cmake ${PROJECT_BINARY_DIR}/mbica-config-version.cmake
        DESTINATION ${config_dir})

set(pc_to_prefix ${CMAKE_INSTALL_PREFIX})
cmake_path(RELATIVE_PATH pc_to_prefix BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
# A folder that is absolute replaces the prefix.
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
if(BUILD_SHARED_LIBS)
  set(pc_flags -DMBICA_SHARED)
else()
  # A C compiler does not link the C++ runtime by itself.
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  list(REMOVE_DUPLICATES runtime)
  foreach(library ${runtime})
    target_link_libraries(mbica INTERFACE $<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:${library}>>)
  endforeach()
  list(TRANSFORM runtime PREPEND -l)
  list(JOIN runtime " " pc_libraries)
  string(APPEND pc_libraries " ${CMAKE_THREAD_LIBS_INIT}")
endif()
configure_file(cmake/mbica.pc.in mbica.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mbica.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
