include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mbica)
install(TARGETS mbica EXPORT mbica-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/mbica TYPE INCLUDE)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/mbica)
install(EXPORT mbica-targets NAMESPACE mbica:: DESTINATION ${config_dir})

write_basic_package_version_file(mbica-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/mbica-config.cmake ${PROJECT_BINARY_DIR}/mbica-config-version.cmake
        DESTINATION ${config_dir})

set(pc_to_prefix ${CMAKE_INSTALL_PREFIX})
cmake_path(RELATIVE_PATH pc_to_prefix BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
if(BUILD_SHARED_LIBS)
  set(pc_flags -DMBICA_SHARED)
else()
  # A C compiler does not link the C++ runtime by itself.
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  list(TRANSFORM runtime PREPEND -l)
  list(JOIN runtime " " pc_libraries)
  string(APPEND pc_libraries " ${CMAKE_THREAD_LIBS_INIT}")
endif()
configure_file(cmake/mbica.pc.in mbica.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mbica.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
