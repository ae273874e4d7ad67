# From version 22, protobuf needs Abseil, which only its own package file knows. Debian's has no such file.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
