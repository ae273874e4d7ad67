/* How a call of the C APIs went. A call that fails returns null, false or zero, and leaves its arguments usable. */
#pragma once

#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t PD_Status; /* NOLINT(modernize-use-using) */
enum {
  PD_STATUS_OK,
  PD_STATUS_INVALID_ARGUMENT,
  PD_STATUS_OUT_OF_RANGE,
  PD_STATUS_UNIMPLEMENTED,
  PD_STATUS_OUT_OF_MEMORY,
  PD_STATUS_FILE_NOT_FOUND,
  PD_STATUS_FILE_SYSTEM,
  PD_STATUS_INTERNAL
};

/* Of this thread's latest call. The functions that only free something do not count. */
PD_Status PD_GetLastStatus(void);
/* Empty after a success. It is valid until this thread's next call. */
const char* PD_GetLastErrorMessage(void);

#ifdef __cplusplus
}
#endif
