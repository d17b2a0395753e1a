#include "base/os/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace rltrain {

void fail_on(const Path& path, std::string_view action, std::error_code cause) {
  throw Failure(fmt::format("cannot {} {}: {}", action, path.string(), cause.message()));
}

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

File::File(Path path, int flags) : File(std::move(path), flags, {}) {}

File::File(Path path, int flags, Path stands_for)
    : path_(std::move(path)),
      name_(std::move(stands_for)),
      descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor() < 0) fail("open");
}

std::string File::read(std::size_t limit) {
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (bytes.size() <= limit) {
    const ssize_t count = ::read(descriptor(), block.data(), block.size());
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail("read");
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

void File::read_at(std::size_t offset, std::span<char> into) const {
  while (!into.empty()) {
    const ssize_t count =
        ::pread(descriptor(), into.data(), into.size(), static_cast<off_t>(offset));
    if (count == 0) throw Failure(fmt::format("{} shrank while it was read", path_.string()));
    if (count < 0 && errno != EINTR) fail("read");
    if (count < 0) continue;
    offset += static_cast<std::size_t>(count);
    into = into.subspan(static_cast<std::size_t>(count));
  }
}

void File::seek(std::size_t offset) {
  if (::lseek(descriptor(), static_cast<off_t>(offset), SEEK_SET) < 0) fail("seek in");
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail("write");
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void File::flush() {
  if (::fsync(descriptor()) != 0 && errno != EINVAL) fail("flush");
}

void File::truncate(std::int64_t size) {
  if (::ftruncate(descriptor(), size) != 0) fail("shorten");
}

std::int64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor(), &status) != 0) fail("examine");
  return status.st_size;
}

bool File::try_lock() {
  return ::flock(descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void File::lock() {
  while (::flock(descriptor(), LOCK_EX) != 0 && errno == EINTR) {
  }
}

bool File::is_locked() const {
  if (::flock(descriptor(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  ::flock(descriptor(), LOCK_UN);
  return false;
}

bool File::is_at_its_path() const {
  struct stat held{}, named{};
  return ::fstat(descriptor(), &held) == 0 && ::stat(path_.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void File::fail(std::string_view action) const {
  fail_on(name_.empty() ? path_ : name_, action, {errno, std::generic_category()});
}

std::string read_file(const Path& path, std::size_t limit) {
  File file(path, O_RDONLY);
  if (std::cmp_less_equal(file.size(), limit)) {
    std::string bytes = file.read(limit);
    if (bytes.size() <= limit) return bytes;
  }
  throw Failure(fmt::format("{} is larger than the limit of {} bytes", path.string(), limit));
}

ByteSource open_bytes(const Path& path) {
  const auto file = std::make_shared<const File>(path, O_RDONLY);
  return {static_cast<std::size_t>(file->size()),
          [file](std::size_t offset, std::span<char> into) { file->read_at(offset, into); }};
}

void make_directory(const Path& path) {
  std::error_code cause;
  std::filesystem::create_directory(path, cause);
  if (cause) fail_on(path, "create", cause);
}

void make_directories(const Path& path) {
  std::error_code cause;
  std::filesystem::create_directories(path, cause);
  if (cause) fail_on(path, "create", cause);
}

}  // namespace rltrain
