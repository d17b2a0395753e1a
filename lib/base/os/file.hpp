// File access. Every error names the path and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/byte_source.hpp"

namespace rltrain {

using Path = std::filesystem::path;

/// A file descriptor, closed with its owner.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// An open file, closed with its owner. Child processes do not inherit it by default.
class File {
 public:
  /// `flags` as for open(2).
  File(Path path, int flags);
  /// Opens a temporary file. Errors name `stands_for` instead of `path`.
  File(Path path, int flags, Path stands_for);

  /// Reads to the end of the file, or until more than `limit` bytes have been read.
  std::string read(std::size_t limit);
  /// Fills `into` from `offset`. Throws Failure if the file ends first.
  void read_at(std::size_t offset, std::span<char> into) const;
  void write(std::string_view bytes);
  /// Sets the position of the next `read` or `write`.
  void seek(std::size_t offset);
  /// fsync: returns once the device holds the data.
  void flush();
  void truncate(std::int64_t size);
  std::int64_t size() const;
  /// Takes an exclusive lock, which lasts until the file is closed or the process dies. Returns
  /// false if the lock is held elsewhere, and true on a file system without locks.
  bool try_lock();
  /// Like `try_lock`, but blocks until the lock is free.
  void lock();
  /// Whether the lock is held elsewhere. Unlike locking, this needs no write access, even on NFS.
  bool is_locked() const;

  /// Whether the path still names this file. False once the file was deleted or replaced.
  bool is_at_its_path() const;

  int descriptor() const { return descriptor_.number(); }

 private:
  [[noreturn]] void fail(std::string_view action) const;

  Path path_, name_;
  Descriptor descriptor_;
};

/// Throws Failure: "cannot ACTION PATH: CAUSE".
[[noreturn]] void fail_on(const Path& path, std::string_view action, std::error_code cause);

std::string read_file(const Path& path, std::size_t limit = SIZE_MAX);

/// A regular file's bytes, read on demand. The file stays open, so replacing it changes nothing.
ByteSource open_bytes(const Path& path);

/// Creates `path` unless it exists. Its parent must exist, so a deleted parent stays deleted.
void make_directory(const Path& path);
/// Creates the missing parents too.
void make_directories(const Path& path);

}  // namespace rltrain
