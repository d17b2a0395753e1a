#include "env/navigation/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/bytes.hpp"
#include "base/text/base64.hpp"
#include "base/text/encoding.hpp"
#include "base/text/json.hpp"

namespace rltrain::navigation {
namespace {

constexpr double max_magnitude = 1e6;

/// Returns `read(record[key])`, adding the key to any Failure.
template <class Read>
auto read_member(const Value& record, std::string_view key, Read read) {
  const Value* value = record.find(key);
  if (value == nullptr) throw Failure(fmt::format("it has no '{}'", key));
  try {
    return std::invoke(read, *value);
  } catch (const Failure& failure) {
    throw Failure(fmt::format("in '{}', {}", key, failure.what()));
  }
}

/// Calls `read` with each record of a list. A Failure names the record by its place and `id_key`.
void for_each_record(const Value& list, std::string_view id_key,
                     const std::function<void(const Value&)>& read) {
  if (!list.is_array()) throw Failure(fmt::format("it holds {}, not a list", list.type_name()));
  if (list.items().empty()) throw Failure("its list is empty");
  for (const Value& record : list.items()) {
    try {
      read(record);
    } catch (const Failure& failure) {
      const Value* id = record.find(id_key);
      throw Failure(fmt::format("record {}{}: {}", &record - list.items().data() + 1,
                                id != nullptr ? fmt::format(" ({} {})", id_key, to_json(*id)) : "",
                                failure.what()));
    }
  }
}

double bounded_number(const Value& value) {
  if (!(std::abs(value.number()) <= max_magnitude))
    throw Failure(fmt::format("{} is no number within {}", to_json(value), max_magnitude));
  return value.number();
}

std::string identifier(const Value& value) {
  if (value.is_integer()) return to_json(value);
  return value.is_number() ? fmt::format("{}", value.number()) : value.string();
}

Names strings(const Value& list) {
  Names all;
  for (const Value& item : list.items()) all.push_back(identifier(item));
  return all;
}

Viewpoint position_in(const Value& pose) {
  const Value::Array& matrix = pose.items();
  if (matrix.size() != 16)
    throw Failure(fmt::format("there are {} numbers, not 16", matrix.size()));
  return {"", bounded_number(matrix[3]), bounded_number(matrix[7]), bounded_number(matrix[11])};
}

std::size_t viewpoint_in(const Building& building, const std::string& id) {
  const auto found = std::ranges::find(building.viewpoints, id, &Viewpoint::id);
  if (found == building.viewpoints.end())
    throw Failure(fmt::format("scan {} has no included viewpoint '{}'", building.name, id));
  return static_cast<std::size_t>(found - building.viewpoints.begin());
}

Route read_route(const Value& record, const BuildingFinder& building_of) {
  Route route{read_member(record, "path_id", identifier),
              building_of(read_member(record, "scan", identifier)),
              {},
              read_member(record, "heading", bounded_number),
              read_member(record, "instructions", strings)};
  for (const std::string& id : read_member(record, "path", strings))
    route.path.push_back(viewpoint_in(*route.building, id));
  if (route.path.empty()) throw Failure("in 'path', the list is empty");
  if (std::isinf(route.building->distance(route.path.front(), route.path.back())))
    throw Failure("no way leads from the start of its path to the end");
  return route;
}

void read_feature_line(std::string_view line, FeatureTable& table) {
  const Names fields = split(line, '\t');
  if (fields.size() != 6) {
    throw Failure(fmt::format(
        "it has {} fields between tabs, not scan, viewpoint, width, height, vfov and features",
        fields.size()));
  }
  const std::string bytes = decode_base64(fields[5]);
  const std::size_t unit = table.panorama.views() * sizeof(float);
  if (table.features.empty()) table.panorama.channels = bytes.size() / unit;
  if (bytes.empty() || bytes.size() != table.panorama.channels * unit) {
    throw Failure(fmt::format("its features are {} bytes, which is not 36 views of {} float32",
                              bytes.size(), std::max<std::size_t>(table.panorama.channels, 1)));
  }
  Floats features(bytes.size() / sizeof(float));
  std::string_view rest = bytes;
  unpack_all(rest, std::span(features));
  if (!is_finite(features)) throw Failure("a feature is not finite");
  if (!table.features.try_emplace({fields[0], fields[1]}, std::move(features)).second)
    throw Failure(fmt::format("viewpoint '{}' has had a line before", fields[1]));
}

}  // namespace

Building read_connectivity(std::string scan, std::string_view bytes) {
  const Value list = parse_json(decode_text(bytes));
  std::vector<Viewpoint> viewpoints;
  std::vector<std::optional<std::size_t>> viewpoint_of;  // Each record's viewpoint, if included.
  std::set<Edge> links;                                  // Between records.
  for_each_record(list, "image_id", [&](const Value& record) {
    const std::size_t index = viewpoint_of.size();
    if (index == Building::max_viewpoints)
      throw Failure(fmt::format("a building may have {} viewpoints", Building::max_viewpoints));
    viewpoint_of.emplace_back();
    if (!read_member(record, "included", &Value::boolean)) return;
    Viewpoint viewpoint = read_member(record, "pose", position_in);
    viewpoint.id = read_member(record, "image_id", identifier);
    if (std::ranges::count(viewpoints, viewpoint.id, &Viewpoint::id) > 0)
      throw Failure("an earlier record has the same image_id");
    viewpoint_of.back() = viewpoints.size();
    viewpoints.push_back(std::move(viewpoint));
    read_member(record, "unobstructed", [&](const Value& flags) {
      if (flags.items().size() != list.items().size()) {
        throw Failure(fmt::format("there are {} entries, but {} records", flags.items().size(),
                                  list.items().size()));
      }
      for (std::size_t other = 0; other < flags.items().size(); ++other) {
        if (flags.items()[other].boolean() && other != index)
          links.insert(std::minmax(index, other));
      }
    });
  });
  std::vector<Edge> edges;
  for (const auto& [a, b] : links) {
    if (viewpoint_of[a] && viewpoint_of[b]) edges.emplace_back(*viewpoint_of[a], *viewpoint_of[b]);
  }
  return {std::move(scan), std::move(viewpoints), edges};
}

std::vector<Route> read_routes(std::string_view bytes, const BuildingFinder& building_of) {
  std::vector<Route> routes;
  std::map<std::string, std::size_t> records;  // The number of each path_id's record.
  for_each_record(parse_json(decode_text(bytes)), "path_id", [&](const Value& record) {
    const Route& route = routes.emplace_back(read_route(record, building_of));
    if (const auto [first, is_new] = records.try_emplace(route.id, routes.size()); !is_new)
      throw Failure(
          fmt::format("an earlier record has the same path_id: record {}", first->second));
    if (route.has_goal() != routes.front().has_goal()) {
      throw Failure(route.has_goal()
                        ? "its path has a goal, but the first record's is only a start"
                        : "its path is only a start, but the first record's has a goal");
    }
  });
  return routes;
}

FeatureTable read_features(std::istream& lines) {
  FeatureTable table;
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    try {
      const std::string text = decode_text(line);
      if (!trim(text).empty()) read_feature_line(trim(text), table);
    } catch (const Failure& failure) {
      throw Failure(fmt::format("line {}: {}", number, failure.what()));
    }
  }
  if (lines.bad()) throw Failure(fmt::format("line {} cannot be read", number));
  if (table.features.empty()) throw Failure("it is empty");
  return table;
}

}  // namespace rltrain::navigation
