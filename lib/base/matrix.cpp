#include "base/matrix.hpp"

#include <sys/mman.h>

#include <new>

namespace rltrain {
namespace {

constexpr std::size_t huge_page = 2 << 20;

std::align_val_t alignment_for(std::size_t bytes) {
  return std::align_val_t{bytes >= huge_page ? huge_page : cache_line};
}

}  // namespace

void* allocate_aligned(std::size_t bytes) {
  void* const data = ::operator new(bytes, alignment_for(bytes));
  if (bytes >= huge_page) ::madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

void free_aligned(void* data, std::size_t bytes) { ::operator delete(data, alignment_for(bytes)); }

}  // namespace rltrain
