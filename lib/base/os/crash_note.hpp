#pragma once

#include "base/os/file.hpp"

namespace rltrain {

/// While this lives, a fatal signal such as SIGSEGV first writes its name to `file` and to stderr.
/// The process then ends as it would have. Only one may live at a time.
class CrashNote {
 public:
  explicit CrashNote(const File& file);
  CrashNote(const CrashNote&) = delete;
  ~CrashNote();
};

}  // namespace rltrain
