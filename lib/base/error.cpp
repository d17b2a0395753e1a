#include "base/error.hpp"

#include <fmt/format.h>

namespace rltrain {

void fail_check(const char* invariant, std::source_location where) {
  throw std::logic_error(fmt::format("bug in rltrain at {}:{}: expected {}", where.file_name(),
                                     where.line(), invariant));
}

void fail_check(std::size_t left, std::size_t right, std::source_location where) {
  fail_check(fmt::format("{} == {}", left, right).c_str(), where);
}

}  // namespace rltrain
