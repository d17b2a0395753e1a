#include "env/navigation/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "base/text/encoding.hpp"
#include "base/text/json.hpp"
#include "config/key_error.hpp"
#include "env/navigation/formats.hpp"

namespace rltrain::navigation {
namespace {

namespace fs = std::filesystem;

/// Returns `read()`, adding the file's path to any Failure.
template <class Read>
auto from_file(const Path& path, Read read) try {
  if (!fs::is_regular_file(path))
    throw Failure(fs::exists(path) ? "it is not a file" : "it does not exist");
  return read();
} catch (const Failure& failure) {
  throw Failure(fmt::format("{}: {}", path.string(), failure.what()));
}

FeatureTable feature_table(const Path& path) {
  const bool is_utf16 = File(path, O_RDONLY).read(0).find('\0') < 4;
  if (is_utf16) {
    std::istringstream lines(decode_text(read_file(path)));
    return read_features(lines);
  }
  std::ifstream lines(path);
  return read_features(lines);
}

class FileCorpus final : public Corpus {
 public:
  explicit FileCorpus(const FileOptions& options) : options_(options) {
    if (options.features)
      table_ = from_file(*options.features, [&] { return feature_table(*options.features); });
    panorama = table_.panorama;
  }

  bool has_split(const std::string& split) const override { return fs::exists(path_of(split)); }

  std::vector<Route> routes(const std::string& split) override try {
    const Path path = path_of(split);
    return from_file(path, [&] {
      return read_routes(read_file(path, largest_json),
                         [this](const std::string& scan) { return building(scan); });
    });
  } catch (const Failure& failure) {
    throw KeyError("env.options.data", failure.what());
  }

 private:
  Path path_of(const std::string& split) const {
    return *options_.data / fmt::format("R2R_{}.json", split);
  }

  std::shared_ptr<const Building> building(const std::string& scan) {
    if (const auto known = buildings_.find(scan); known != buildings_.end()) return known->second;
    if (scan.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
      throw Failure("its scan cannot be part of a file's name");
    const Path beneath = *options_.data / "connectivity";
    const Path path =
        options_.connectivity.value_or(fs::is_directory(beneath) ? beneath : *options_.data) /
        (scan + "_connectivity.json");
    Building building =
        from_file(path, [&] { return read_connectivity(scan, read_file(path, largest_json)); });
    for (std::size_t i = 0; options_.features && i < building.viewpoints.size(); ++i)
      building.features[i] = take_features(scan, building.viewpoints[i].id);
    return buildings_[scan] = std::make_shared<const Building>(std::move(building));
  }

  Floats take_features(const std::string& scan, const std::string& viewpoint) {
    auto entry = table_.features.extract({scan, viewpoint});
    if (entry) return std::move(entry.mapped());
    throw Failure(fmt::format("{} has no line for viewpoint '{}' of scan {}",
                              options_.features->string(), viewpoint, scan));
  }

  FileOptions options_;
  FeatureTable table_;
  std::map<std::string, std::shared_ptr<const Building>> buildings_;
};

}  // namespace

void FileOptions::declare(Fields& fields) {
  fields.add("data", data, "A directory with R2R_<split>.json; unset: generate the data");
  fields.add("connectivity", connectivity,
             "A directory with <scan>_connectivity.json; unset: data/connectivity, or else data");
  fields.add("features", features, "A TSV of visual features; unset: views have only their angles");
}

void FileOptions::validate(const std::string& path) const {
  if (data || (!connectivity && !features)) return;
  const std::string key = join_key(path, features ? "features" : "connectivity");
  throw KeyError(key, fmt::format("'{}' is for your own data, but none is named", key),
                 "set 'data' to the directory with R2R_train.json");
}

std::unique_ptr<Corpus> open_corpus(const FileOptions& options) try {
  return std::make_unique<FileCorpus>(options);
} catch (const Failure& failure) {
  throw KeyError("env.options.features", failure.what());
}

}  // namespace rltrain::navigation
