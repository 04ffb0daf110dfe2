# What `cmake --install` and CPack ship. The Python package has rules of its own.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(packaging ${PROJECT_SOURCE_DIR}/scripts/packaging)
set(staging ${PROJECT_BINARY_DIR}/packaging)
set(headers ${PROJECT_SOURCE_DIR}/kernels/include/qcoll)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/qcoll)

function(qcoll_install_library export)
  install(TARGETS ${ARGN} EXPORT ${export} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${export} NAMESPACE qcoll:: FILE ${export}-targets.cmake DESTINATION ${package_dir})

  # The .pc file's paths are relative to itself, so that the installed tree can be moved.
  file(RELATIVE_PATH includedir_from_libdir
    ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${packaging}/${export}.pc.in ${staging}/${export}.pc @ONLY)
  install(FILES ${staging}/${export}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

qcoll_install_library(qcoll qcoll_shared qcoll_static)
install(FILES ${headers}/qcoll.h ${headers}/kernel.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/qcoll)
if(TARGET qcoll_mpi)
  qcoll_install_library(qcoll-mpi qcoll_mpi)
  install(FILES ${headers}/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/qcoll)
endif()

write_basic_package_version_file(${staging}/qcoll-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES ${packaging}/qcoll-config.cmake ${staging}/qcoll-config-version.cmake
  DESTINATION ${package_dir})

if(TARGET qcoll)
  qcoll_install_program(${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_DATADIR})
  install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
  install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
  install(FILES ${packaging}/completion.bash RENAME qcoll
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT ${staging}/qcoll.1 DEPENDS qcoll ${packaging}/man-page
      COMMAND ${packaging}/man-page $<TARGET_FILE:qcoll> ${staging}/qcoll.1 VERBATIM)
    add_custom_target(qcoll_man_page ALL DEPENDS ${staging}/qcoll.1)
    install(FILES ${staging}/qcoll.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endif()

if(qcoll_is_top_level)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The qcoll project" CACHE STRING "The .deb's Maintainer field")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A library for block-quantized all-reduce and reduce-scatter, and a program\nto measure and tune it.")
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  if(QCOLL_HARNESS)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3-matplotlib)
  endif()
  include(CPack)
endif()
