#pragma once

#include <stdexcept>
#include <string>

namespace paddle {
namespace platform {

// The Python module maps each to one of Python's usual exception types.
enum class ErrorCode { kInvalidArgument, kOutOfRange, kUnimplemented, kOutOfMemory, kFileNotFound, kFileSystem };

// Every failure that the library reports.
class EnforceNotMet : public std::runtime_error {
 public:
  explicit EnforceNotMet(const std::string& message, ErrorCode code = ErrorCode::kInvalidArgument)
      : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace platform
}  // namespace paddle
