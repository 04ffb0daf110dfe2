if(NOT MPI_C_FOUND)
  return()
endif()

set(sources create.c mpi_link.c)
qcoll_lab_part(mpi SOURCES ${sources} USES collective platform window LINKS MPI::MPI_C)

# libqcoll.so hides what the link needs, so this holds the whole library and is used in its place.
get_property(objects GLOBAL PROPERTY qcoll_objects)
add_library(qcoll_mpi_shared SHARED ${sources} ${objects})
set_target_properties(qcoll_mpi_shared PROPERTIES OUTPUT_NAME qcoll_mpi)
target_link_libraries(qcoll_mpi_shared
  PRIVATE $<BUILD_INTERFACE:qcoll_headers_mpi> PUBLIC MPI::MPI_C Threads::Threads)
