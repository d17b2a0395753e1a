#pragma once

#include "base/os/file.hpp"

namespace rltrain {

/// While this object lives, a fatal signal such as SIGSEGV first writes its name to `file` and to
/// stderr. The process then dies as usual. Only one CrashNote may exist at a time.
class CrashNote {
 public:
  explicit CrashNote(const File& file);
  CrashNote(const CrashNote&) = delete;
  ~CrashNote();
};

}  // namespace rltrain
