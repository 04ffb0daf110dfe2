if(NOT MPI_C_FOUND)
  return()
endif()

qcoll_part_headers(mpi collective platform transport)
add_library(qcoll_mpi_static STATIC create.c mpi_link.c)
target_link_libraries(qcoll_mpi_static PUBLIC qcoll_headers_mpi MPI::MPI_C qcoll_static)

# libqcoll.so hides the internal symbols that the MPI code needs. So libqcoll_mpi.so contains the
# whole library, and programs link it in place of libqcoll.so.
get_property(objects GLOBAL PROPERTY qcoll_objects)
add_library(qcoll_mpi SHARED create.c mpi_link.c ${objects})
target_link_libraries(qcoll_mpi
  PRIVATE $<BUILD_INTERFACE:qcoll_headers_mpi> PUBLIC MPI::MPI_C Threads::Threads)
