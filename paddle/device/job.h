// The processes that mpirun or srun started together. Open MPI is loaded at the first call.
#pragma once

#include "paddle/device/collective.h"

namespace oarlock::job {

// What a process tells the others at a roll call. All zeros say that it has ended.
using Answer = std::array<int64_t, 4>;

int Rank();
int Size();

// The team of these ranks, in this order, which lasts for ever. All of them must ask for it at once the first time.
Team& TeamOf(const std::vector<int>& ranks);

// Every rank's answer. A process that exits with status 0 goes on answering until all have; any other ends the job.
std::vector<Answer> RollCall(const Answer& own);

// For a process that is out of step with the others: however it exits, it ends the job.
void Desert();

}  // namespace oarlock::job
