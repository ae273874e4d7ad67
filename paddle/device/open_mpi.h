// The part of Open MPI's binary interface that jobs use. Versions 3 to 5 share it, as libmpi.so.40, so building needs
// no MPI header. Each name is that of mpi.h.
#pragma once

#include <dlfcn.h>

#include <cstdint>

#include "paddle/core/error.h"

namespace oarlock {

class OpenMpi {
  void* library_ = dlopen("libmpi.so.40", RTLD_NOW | RTLD_LOCAL);

  struct Symbol {
    template <typename T>
    operator T*() const {
      return reinterpret_cast<T*>(address);
    }
    void* address;
  };

 public:
  using Comm = struct OpaqueComm*;
  using Datatype = struct OpaqueDatatype*;
  using Group = struct OpaqueGroup*;
  using Op = struct OpaqueOp*;
  using Request = struct OpaqueRequest*;

  static constexpr int kThreadSerialized = 2;
  static void* InPlace() { return reinterpret_cast<void*>(1); }

  // A predefined handle is the address of a symbol.
  Symbol Find(const char* name) const {
    OARLOCK_CHECK(library_ != nullptr, "several processes need Open MPI (Debian's openmpi-bin): ", dlerror());
    void* address = dlsym(library_, name);
    OARLOCK_CHECK(address != nullptr, "libmpi.so.40 has no ", name);
    return {address};
  }

  Comm world = Find("ompi_mpi_comm_world");
  Datatype byte = Find("ompi_mpi_byte");

  // By MPI's default an error ends the job, so their results need no check.
  int (*Initialized)(int*) = Find("MPI_Initialized");
  int (*Finalized)(int*) = Find("MPI_Finalized");
  int (*Init_thread)(int*, char***, int, int*) = Find("MPI_Init_thread");
  int (*Query_thread)(int*) = Find("MPI_Query_thread");
  int (*Finalize)() = Find("MPI_Finalize");
  int (*Comm_rank)(Comm, int*) = Find("MPI_Comm_rank");
  int (*Comm_size)(Comm, int*) = Find("MPI_Comm_size");
  int (*Comm_dup)(Comm, Comm*) = Find("MPI_Comm_dup");
  int (*Comm_group)(Comm, Group*) = Find("MPI_Comm_group");
  int (*Comm_create_group)(Comm, Group, int, Comm*) = Find("MPI_Comm_create_group");
  int (*Group_incl)(Group, int, const int*, Group*) = Find("MPI_Group_incl");
  int (*Group_free)(Group*) = Find("MPI_Group_free");
  int (*Test)(Request*, int*, void*) = Find("MPI_Test");
  int (*Ibarrier)(Comm, Request*) = Find("MPI_Ibarrier");
  int (*Ibcast)(void*, int, Datatype, int, Comm, Request*) = Find("MPI_Ibcast");
  int (*Iallreduce)(const void*, void*, int, Datatype, Op, Comm, Request*) = Find("MPI_Iallreduce");
  int (*Ireduce_scatter_block)(const void*, void*, int, Datatype, Op, Comm,
                               Request*) = Find("MPI_Ireduce_scatter_block");
  int (*Iallgather)(const void*, int, Datatype, void*, int, Datatype, Comm, Request*) = Find("MPI_Iallgather");
  int (*Ialltoall)(const void*, int, Datatype, void*, int, Datatype, Comm, Request*) = Find("MPI_Ialltoall");
};

}  // namespace oarlock
