#include "paddle/inference/c/boundary.h"

namespace oarlock::c {
namespace {

// It holds the exception itself, since a copy of its message might not fit in memory.
struct Outcome {
  PD_Status status = PD_STATUS_OK;
  const char* message = "";
  std::exception_ptr owner;
};

thread_local Outcome last;

static_assert(PD_STATUS_INVALID_ARGUMENT + static_cast<int>(ErrorCode::kFileSystem) == PD_STATUS_FILE_SYSTEM);

}  // namespace

void RecordSuccess() noexcept { last = {}; }

void RecordCurrentException() noexcept {
  const std::exception_ptr owner = std::current_exception();
  try {
    std::rethrow_exception(owner);
  } catch (const EnforceNotMet& error) {
    last = {PD_STATUS_INVALID_ARGUMENT + static_cast<int>(error.code()), error.what(), owner};
  } catch (const std::bad_alloc&) {
    last = {PD_STATUS_OUT_OF_MEMORY, "out of memory"};
  } catch (const std::exception& error) {
    last = {PD_STATUS_INTERNAL, error.what(), owner};
  } catch (...) {
    last = {PD_STATUS_INTERNAL, "an unknown error"};
  }
}

}  // namespace oarlock::c

PD_Status PD_GetLastStatus() { return oarlock::c::last.status; }
const char* PD_GetLastErrorMessage() { return oarlock::c::last.message; }
