// Atomic replacement of files. Each writer fills a unique temporary file beside the target, and
// then renames it, so a reader sees the old content or the new, and never a part or a mix.
#pragma once

#include <functional>
#include <vector>

#include "base/os/file.hpp"

namespace rltrain {

/// What a written file must survive.
enum class Durability { crash, power_cut };

void replace_file(const Path& path, std::string_view bytes,
                  Durability durability = Durability::crash);

/// `write` produces the new content. If `backup` is set, the old content is kept at that path.
void replace_file(const Path& path, const std::function<void(File&)>& write, Durability durability,
                  const std::optional<Path>& backup);

/// A file that the user named. It may be a link, a device or a pipe.
struct Output {
  Path path;
  ByteSource bytes;
};

/// Replaces all of the files, or on a Failure none of them.
void write_outputs(const std::vector<Output>& outputs);
void write_output(const Path& path, std::string_view bytes);

/// An unlinked, empty file on the same file system as the output `path`; or in the temporary
/// directory, if the output is a device or a pipe.
File scratch_file_for(const Path& path);

/// Whether `path` is a temporary file that a crashed writer has left behind.
bool is_partial_file(const Path& path);
/// Removes partial files from `directory`, if it exists. No writer may be at work there.
void remove_partial_files(const Path& directory);

}  // namespace rltrain
