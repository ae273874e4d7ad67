// What the program classes share about protobuf. Only their own source files include it.
#pragma once

#include <google/protobuf/text_format.h>

#include "paddle/program/descs.h"
#include "proto/framework.pb.h"

namespace oarlock {

inline std::string MessageBytes(const google::protobuf::Message& message) {
  OARLOCK_CHECK(message.ByteSizeLong() <= INT_MAX, "the program is larger than the 2 GiB that its format allows");
  return message.SerializePartialAsString();
}

inline std::string MessageText(const google::protobuf::Message& message) {
  std::string text;
  google::protobuf::TextFormat::PrintToString(message, &text);
  return text;
}

Attribute ReadAttribute(const proto::OpDesc::Attr& stored);
void WriteAttribute(const Attribute& value, proto::OpDesc::Attr& stored);

}  // namespace oarlock
