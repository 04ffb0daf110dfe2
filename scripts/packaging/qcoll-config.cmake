# Gives qcoll::qcoll (shared) and qcoll::static. COMPONENTS mpi adds qcoll::mpi.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/qcoll-targets.cmake)

if(mpi IN_LIST qcoll_FIND_COMPONENTS AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/qcoll-mpi-targets.cmake)
  find_package(MPI QUIET COMPONENTS C)
  if(MPI_C_FOUND)
    include(${CMAKE_CURRENT_LIST_DIR}/qcoll-mpi-targets.cmake)
    set(qcoll_mpi_FOUND TRUE)
  endif()
endif()

foreach(qcoll_component IN LISTS qcoll_FIND_COMPONENTS)
  if(qcoll_FIND_REQUIRED_${qcoll_component} AND NOT qcoll_${qcoll_component}_FOUND)
    set(qcoll_FOUND FALSE)
    set(qcoll_NOT_FOUND_MESSAGE "There is no component ${qcoll_component}. The only one is mpi, \
which needs a qcoll built with MPI, an installed MPI, and C among the project's languages.")
  endif()
endforeach()
