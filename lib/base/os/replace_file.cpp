#include "base/os/replace_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <deque>
#include <random>

#include "base/error.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view partial_extension = ".partial";

/// A unique temporary path beside `target`. The destructor removes any file left at that path.
class PartialFile {
 public:
  explicit PartialFile(Path target) : target_(std::move(target)) {
    constexpr std::size_t longest_prefix = 100;  // The whole name must fit NAME_MAX.
    std::random_device random;
    path_ = target_.parent_path() /
            fmt::format("{}.{:08x}{:08x}{}", target_.filename().string().substr(0, longest_prefix),
                        random(), random(), partial_extension);
  }
  PartialFile(const PartialFile&) = delete;
  ~PartialFile() { ::unlink(path_.c_str()); }

  const Path& target() const { return target_; }
  File create() const { return {path_, O_RDWR | O_CREAT | O_EXCL, target_}; }

  /// Hard-links `source` to this path. A file system without hard links, such as FAT, gets a copy.
  void link_to(const Path& source) const {
    std::error_code cause;
    fs::create_hard_link(source, path_, cause);
    if (cause) fs::copy_file(source, path_, cause);
    if (cause) fail_on(target_, "write", cause);
  }

  void commit() const {
    std::error_code cause;
    fs::rename(path_, target_, cause);
    if (cause) fail_on(target_, "replace", cause);
  }

 private:
  Path target_, path_;
};

/// The regular file to replace for the output `path`, behind any links. None for a device, a pipe,
/// or a link such as /dev/stdout that names an open descriptor.
std::optional<Path> file_behind(Path path) {
  constexpr int most_links = 40;
  for (int links = 0; links < most_links && fs::is_symlink(path); ++links) {
    const Path folder = fs::canonical(fs::absolute(path).parent_path());
    if (folder.string().starts_with("/proc/")) return std::nullopt;
    path = folder / fs::read_symlink(path);
  }
  const fs::file_status status = fs::symlink_status(path);
  return !fs::exists(status) || fs::is_regular_file(status) ? std::optional(path) : std::nullopt;
}

/// Commits each of `files`. If one fails, the earlier ones get their old content back.
void commit_all(const std::deque<PartialFile>& files) {
  std::deque<std::optional<PartialFile>> backups(files.size());
  for (std::size_t i = 0; i + 1 < files.size(); ++i) {
    const Path& target = files[i].target();
    if (fs::exists(target)) backups[i].emplace(target).link_to(target);
  }
  std::size_t done = 0;
  try {
    for (; done < files.size(); ++done) files[done].commit();
  } catch (const Failure&) {
    while (done-- > 0) {
      if (const std::optional<PartialFile>& backup = backups[done]) {
        backup->commit();
      } else {
        fs::remove(files[done].target());
      }
    }
    throw;
  }
}

}  // namespace

void replace_file(const Path& path, std::string_view bytes, Durability durability) {
  replace_file(path, [bytes](File& file) { file.write(bytes); }, durability, std::nullopt);
}

void replace_file(const Path& path, const std::function<void(File&)>& write, Durability durability,
                  const std::optional<Path>& backup) {
  const PartialFile partial(path);
  File file = partial.create();
  write(file);
  if (durability == Durability::power_cut) file.flush();
  if (backup && fs::exists(path)) {
    const PartialFile second_name(*backup);
    second_name.link_to(path);
    second_name.commit();
  }
  partial.commit();
  if (durability == Durability::power_cut)
    File(fs::absolute(path).parent_path(), O_RDONLY | O_DIRECTORY).flush();
}

void write_outputs(const std::vector<Output>& outputs) {
  std::deque<PartialFile> partials;
  for (const Output& output : outputs) {
    const std::optional<Path> target = file_behind(output.path);
    File file = target ? partials.emplace_back(*target).create()
                       : File(output.path, O_WRONLY | O_CREAT | O_TRUNC);
    output.bytes.for_each_chunk([&](std::string_view chunk) { file.write(chunk); });
  }
  commit_all(partials);
}

void write_output(const Path& path, std::string_view bytes) {
  write_outputs({{path, ByteSource::borrow(bytes)}});
}

File scratch_file_for(const Path& path) {
  const std::optional<Path> target = file_behind(path);
  return PartialFile(target ? *target : fs::temp_directory_path() / "rltrain").create();
}

bool is_partial_file(const Path& path) { return path.extension() == partial_extension; }

void remove_partial_files(const Path& directory) {
  std::error_code absent;
  for (const Path& entry : fs::directory_iterator(directory, absent)) {
    if (is_partial_file(entry)) fs::remove(entry);
  }
}

}  // namespace rltrain
