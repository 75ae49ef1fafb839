include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mbica)
install(TARGETS mbica EXPORT mbica-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/mbica TYPE INCLUDE)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/mbica)
install(EXPORT mbica-targets NAMESPACE mbica:: DESTINATION ${config_dir})

write_basic_package_version_file(mbica-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/mbica-config.cmake ${PROJECT_BINARY_DIR}/mbica-config-version.cmake
        DESTINATION ${config_dir})
