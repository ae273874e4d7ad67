// What the program classes share about protobuf. Only their own source files include it.
#pragma once

#include <google/protobuf/text_format.h>

#include <cmath>

#include "oarlock/framework.pb.h"
#include "paddle/program/descs.h"

namespace oarlock {

inline std::string MessageBytes(const google::protobuf::Message& message) {
  OARLOCK_CHECK(message.ByteSizeLong() <= INT_MAX, "the program is larger than the 2 GiB that its format allows");
  return message.SerializePartialAsString();
}

inline std::string MessageText(const google::protobuf::Message& message) {
  using google::protobuf::TextFormat;
  // Paddle prints through Python, which writes a whole float as 1.0.
  struct FloatPrinter : TextFormat::FastFieldValuePrinter {
    void PrintFloat(float value, TextFormat::BaseTextGenerator* generator) const override {
      if (value != std::trunc(value) || !(std::abs(value) < 1e16F))
        return FastFieldValuePrinter::PrintFloat(value, generator);
      generator->PrintString(Join({static_cast<int64_t>(value), ".0"}));
    }
  };
  TextFormat::Printer printer;
  printer.SetDefaultFieldValuePrinter(new FloatPrinter);
  std::string text;
  OARLOCK_CHECK(printer.PrintToString(message, &text), "the program cannot be written as text");
  return text;
}

Attribute ReadAttribute(const proto::OpDesc::Attr& stored);
void WriteAttribute(const Attribute& value, proto::OpDesc::Attr& stored);

}  // namespace oarlock
