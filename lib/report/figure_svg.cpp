// Lengths are in points. The figure is one column of a two-column paper wide.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "report/figure.hpp"
#include "report/markup.hpp"

namespace rltrain {
namespace {

constexpr double column_width = 252, margin = 4;
constexpr double plot_top = 6, plot_height = 134;
constexpr double panel_width = 168, panel_height = 96;  // Three span both columns.
constexpr double font_size = 8, line_height = 11, sample_length = 24;
constexpr std::size_t max_points = 1000;

struct Style {
  const char* colour;
  const char* dashes;
};

/// The colour-blind-safe palette of Okabe and Ito (2008), with grey in place of its faint yellow.
/// The dashes keep lines distinct in greyscale print.
constexpr std::array<Style, 8> styles{{{"#0072b2", "none"},
                                       {"#d55e00", "5 2"},
                                       {"#009e73", "1.2 1.6"},
                                       {"#cc79a7", "6 1.8 1.2 1.8"},
                                       {"#000000", "2.6 2.6"},
                                       {"#e69f00", "10 2"},
                                       {"#56b4e9", "5 1.5 1.2 1.5 1.2 1.5"},
                                       {"#777777", "1.2 4"}}};

/// A slight overestimate for Helvetica. It counts bytes, so a non-ASCII character counts for more.
double width_of(std::string_view text) {
  return 0.6 * font_size * static_cast<double>(text.size());
}

std::string text_at(double x, double y, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\"{}>{}</text>\n", x, y, attributes,
                     escape_xml(text));
}

/// Maps values to positions, and has ticks at round numbers.
class Scale {
 public:
  Scale(double low, double high) {
    if (high - low <= 1e-9 * std::abs(high)) {
      const double pad = high == 0 ? 1 : std::abs(high) / 10;
      low -= pad;
      high += pad;
    }
    low_ = low;
    high_ = high;
    const double power = std::pow(10, std::floor(std::log10((high - low) / 6)));
    for (const double factor : {10, 5, 2, 1}) {
      if ((high - low) / (factor * power) <= 6) step_ = factor * power;
    }
  }

  void place(double from, double to) { from_ = from, to_ = to; }
  double at(double value) const { return std::lerp(from_, to_, (value - low_) / (high_ - low_)); }

  std::vector<std::pair<double, std::string>> ticks() const {
    const double largest = std::max(std::abs(low_), std::abs(high_));
    const auto [unit, suffix] = largest >= 1e6 && step_ >= 1e4   ? std::pair(1e6, "M")
                                : largest >= 1e4 && step_ >= 1e2 ? std::pair(1e3, "k")
                                                                 : std::pair(1.0, "");
    std::vector<std::pair<double, std::string>> all;
    for (double count = std::ceil(low_ / step_); count * step_ <= high_; ++count) {
      const std::string label = fmt::format("{:.10g}{}", std::abs(count) * step_ / unit, suffix);
      all.emplace_back(count * step_, count == 0 ? "0" : count < 0 ? "−" + label : label);
    }
    return all;
  }

 private:
  double low_, high_, step_ = 1, from_ = 0, to_ = 1;
};

std::string polyline(const std::string& points, Style style) {
  return fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="1.2" )"
                     R"(stroke-dasharray="{}" stroke-linejoin="round"/>)"
                     "\n",
                     points, style.colour, style.dashes);
}

using StyledLines = std::vector<std::pair<const Figure::Line*, Style>>;

std::pair<Scale, Scale> scales_of(const StyledLines& lines) {
  double first = 0, last = 0, low = INFINITY, high = -low;
  for (const auto& [line, style] : lines) {
    first = std::min(first, line->curve.front().x);
    last = std::max(last, line->curve.back().x);
    for (const CurvePoint& point : line->curve) {
      low = std::min({low, point.low, point.mid});
      high = std::max({high, point.high, point.mid});
    }
  }
  const double pad = (high - low) / 25;
  return {Scale(first, last), Scale(low - pad, high + pad)};
}

/// One pair of axes with its lines. It grows from `width` if its text needs more room.
class Panel {
 public:
  Panel(const Figure& figure, const std::string& title, const StyledLines& lines, double width)
      : Panel(figure, scales_of(lines)) {
    for (const auto& [value, label] : y_.ticks()) left_ = std::max(left_, 20 + width_of(label));
    right_ = std::max(width - 12, left_ + std::max(width_of(figure.x_title), width_of(title)));
    top_ = title.empty() ? plot_top : plot_top + line_height;
    bottom_ = top_ + std::ceil(std::max(title.empty() ? plot_height : panel_height,
                                        width_of(figure.y_title)));
    x_.place(left_, right_);
    y_.place(bottom_, top_);
    if (!title.empty())
      body_ += text_at((left_ + right_) / 2, line_height, title,
                       R"( text-anchor="middle" font-weight="bold")");
    draw_axes();
    for (const auto& [line, style] : lines) draw_band(*line, style);
    for (const auto& [line, style] : lines) draw_line(*line, style);
  }

  double width() const { return right_ + 12; }
  double height() const { return bottom_ + 2.5 * line_height; }
  const std::string& body() const { return body_; }

 private:
  Panel(const Figure& figure, const std::pair<Scale, Scale>& scales)
      : figure_(figure), x_(scales.first), y_(scales.second) {}

  void draw_axes() {
    std::string grid, axes = fmt::format("M{:.1f} {}V{}H{:.1f}", left_, top_, bottom_, right_);
    for (const auto& [value, label] : y_.ticks()) {
      grid += fmt::format("M{:.1f} {:.1f}H{:.1f}", left_, y_.at(value), right_);
      axes += fmt::format("M{:.1f} {:.1f}h-2.5", left_, y_.at(value));
      body_ += text_at(left_ - 4.5, y_.at(value) + 2.8, label, R"( text-anchor="end")");
    }
    constexpr const char* centred = R"( text-anchor="middle")";
    for (const auto& [value, label] : x_.ticks()) {
      axes += fmt::format("M{:.1f} {}v2.5", x_.at(value), bottom_);
      body_ += text_at(x_.at(value), bottom_ + line_height, label, centred);
    }
    body_ += text_at((left_ + right_) / 2, bottom_ + 2 * line_height, figure_.x_title, centred);
    body_ += text_at(-(top_ + bottom_) / 2, 10, figure_.y_title,
                     centred + std::string(" transform=\"rotate(-90)\""));
    body_ += fmt::format("<path d=\"{}\" stroke=\"#ddd\" stroke-width=\"0.4\"/>\n", grid);
    body_ +=
        fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"#000\" stroke-width=\"0.6\"/>\n", axes);
  }

  Names positions(const Figure::Line& line, double CurvePoint::* value) const {
    Names all;
    for (const ThinnedPoint& point : thin(line.curve, max_points))
      all.push_back(fmt::format("{:.2f},{:.2f}", x_.at(point.x), y_.at(point.*value)));
    return all;
  }

  void draw_band(const Figure::Line& line, Style style) {
    if (line.runs == 1) return;
    Names lower = positions(line, &CurvePoint::low);
    std::ranges::reverse(lower);
    body_ +=
        fmt::format("<polygon points=\"{} {}\" fill=\"{}\" fill-opacity=\"0.18\"/>\n",
                    join(positions(line, &CurvePoint::high), " "), join(lower, " "), style.colour);
  }

  void draw_line(const Figure::Line& line, Style style) {
    body_ += polyline(join(positions(line, &CurvePoint::mid), " "), style);
    if (line.curve.size() > 1) return;
    body_ += fmt::format("<circle cx=\"{:.2f}\" cy=\"{:.2f}\" r=\"2\" fill=\"{}\"/>\n",
                         x_.at(line.curve[0].x), y_.at(line.curve[0].mid), style.colour);
  }

  const Figure& figure_;
  Scale x_, y_;
  double left_ = 0, right_ = 0, top_ = 0, bottom_ = 0;
  std::string body_;
};

class SvgWriter {
 public:
  explicit SvgWriter(const Figure& figure) : figure_(figure), names_(figure.names) {
    for (std::size_t group = 0; group < names_.size(); ++group)
      width_ = std::max(width_, 2 * margin + entry_width(group));
  }

  std::string write() {
    double baseline = draw_legend(draw_panels() + line_height);
    for (const std::string& line : caption())
      body_ += text_at(margin, baseline += 9, line, R"( font-size="7")");
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}pt" height="{1:.0f}pt" )"
        R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="Helvetica, Arial, sans-serif" font-size="{2}">)"
        "\n<title>{3} against {4}</title>\n"
        R"(<rect width="100%" height="100%" fill="#fff"/>)"
        "\n{5}</svg>\n",
        width_, baseline + margin, font_size, escape_xml(figure_.y_title),
        escape_xml(figure_.x_title), body_);
  }

 private:
  StyledLines lines_of(const std::string& task) const {
    StyledLines lines;
    for (const Figure::Line& line : figure_.lines) {
      if (line.task == task) lines.emplace_back(&line, styles.at(line.group));
    }
    return lines;
  }

  /// Returns the y at which they end.
  double draw_panels() {
    Names tasks;
    for (const Figure::Line& line : figure_.lines) {
      if (tasks.empty() || tasks.back() != line.task) tasks.push_back(line.task);
    }
    if (tasks.size() == 1) {
      const Panel panel(figure_, tasks[0], lines_of(tasks[0]), width_);
      body_ += panel.body();
      width_ = panel.width();
      return panel.height();
    }
    std::vector<Panel> panels;
    panels.reserve(tasks.size());
    double pitch = 0;
    for (const std::string& task : tasks)
      pitch =
          std::max(pitch, panels.emplace_back(figure_, task, lines_of(task), panel_width).width());
    const std::size_t columns = panels.size() == 4 ? 2 : std::min<std::size_t>(panels.size(), 3);
    double top = 0;
    for (std::size_t i = 0; i < panels.size(); ++i) {
      if (i > 0 && i % columns == 0) top += panels[i].height();
      body_ += fmt::format("<g transform=\"translate({:.1f} {:.1f})\">\n{}</g>\n",
                           static_cast<double>(i % columns) * pitch, top, panels[i].body());
    }
    width_ = std::max(width_, static_cast<double>(columns) * pitch);
    return top + panels.back().height();
  }

  bool has_equal_runs() const {
    return std::ranges::all_of(figure_.lines, [this](const Figure::Line& line) {
      return line.runs == figure_.lines.front().runs;
    });
  }
  std::string label_of(std::size_t group) const {
    if (has_equal_runs()) return names_[group];
    std::size_t fewest = SIZE_MAX, most = 0;
    for (const Figure::Line& line : figure_.lines) {
      if (line.group != group) continue;
      fewest = std::min(fewest, line.runs);
      most = std::max(most, line.runs);
    }
    return fmt::format("{} (n = {}{})", names_[group], fewest,
                       most > fewest ? fmt::format(" to {}", most) : "");
  }
  double entry_width(std::size_t group) const {
    return sample_length + 4 + width_of(label_of(group));
  }

  Names caption() const {
    const std::size_t runs = figure_.lines.front().runs;
    if (!figure_.axis) {
      return {fmt::format("Lines: {} runs over all tasks.",
                          has_equal_runs() ? std::to_string(runs) : "n"),
              "Bands: 95% stratified bootstrap interval."};
    }
    if (has_equal_runs() && runs == 1) return {"Each line is one run."};
    return {fmt::format("Lines: interquartile mean over {} runs.",
                        has_equal_runs() ? std::to_string(runs) : "n"),
            figure_.band == Band::quartiles ? "Bands: 25th to 75th percentile of the runs."
                                            : "Bands: 95% bootstrap interval of that mean."};
  }

  /// Returns the y at which the legend ends.
  double draw_legend(double baseline) {
    double x = margin;
    for (std::size_t group = 0; group < names_.size(); ++group) {
      if (x > margin && x + entry_width(group) > width_ - margin) {
        x = margin;
        baseline += line_height;
      }
      body_ += polyline(
          fmt::format("{0:.1f},{2:.1f} {1:.1f},{2:.1f}", x, x + sample_length, baseline - 2.8),
          styles[group]);
      body_ += text_at(x + sample_length + 4, baseline, label_of(group));
      x += entry_width(group) + 8;
    }
    return baseline + 3;
  }

  const Figure& figure_;
  const Names& names_;
  double width_ = column_width;
  std::string body_;
};

}  // namespace

std::string to_svg(const Figure& figure) {
  if (figure.names.size() <= styles.size()) return SvgWriter(figure).write();
  throw UsageError(fmt::format(
      "these runs make {} lines, and a reader can tell at most {} apart: add --winners or --by, "
      "name fewer runs, or write a .csv",
      figure.names.size(), styles.size()));
}

}  // namespace rltrain
