qcoll_library_part(platform
  SOURCES affinity.c cgroup.c contention.c cpu.c error.c memory.c pool.c process.c socket.c
          sysfs.c wait.c)
