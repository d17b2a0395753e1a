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

std::pair<Scale, Scale> scales_of(const Figure& figure) {
  double last = 0, low = INFINITY, high = -low;
  for (const Figure::Line& line : figure.lines) {
    last = std::max(last, line.curve.back().x);
    for (const CurvePoint& point : line.curve) {
      low = std::min({low, point.low, point.mid});
      high = std::max({high, point.high, point.mid});
    }
  }
  const double pad = (high - low) / 25;
  return {Scale(0, last), Scale(low - pad, high + pad)};
}

class SvgWriter {
 public:
  explicit SvgWriter(const Figure& figure) : SvgWriter(figure, scales_of(figure)) {}

  std::string write() {
    draw_axes();
    for (std::size_t i = 0; i < figure_.lines.size(); ++i) draw_band(figure_.lines[i], styles[i]);
    for (std::size_t i = 0; i < figure_.lines.size(); ++i) draw_line(figure_.lines[i], styles[i]);
    double baseline = draw_legend(bottom_ + 3.5 * line_height);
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
  SvgWriter(const Figure& figure, const std::pair<Scale, Scale>& scales)
      : figure_(figure), x_(scales.first), y_(scales.second) {
    for (const Figure::Line& line : figure.lines)
      width_ = std::max(width_, 2 * margin + entry_width(line));
    for (const auto& [value, label] : y_.ticks()) left_ = std::max(left_, 20 + width_of(label));
    right_ = std::max(width_ - 12, left_ + width_of(figure.x_title));
    width_ = right_ + 12;
    bottom_ = plot_top + std::ceil(std::max(plot_height, width_of(figure.y_title)));
    x_.place(left_, right_);
    y_.place(bottom_, plot_top);
  }

  bool has_equal_runs() const {
    return std::ranges::all_of(figure_.lines, [this](const Figure::Line& line) {
      return line.runs == figure_.lines.front().runs;
    });
  }
  std::string label_of(const Figure::Line& line) const {
    return has_equal_runs() ? line.name : fmt::format("{} (n = {})", line.name, line.runs);
  }
  double entry_width(const Figure::Line& line) const {
    return sample_length + 4 + width_of(label_of(line));
  }

  Names caption() const {
    const std::size_t runs = figure_.lines.front().runs;
    if (has_equal_runs() && runs == 1) return {"Each line is one run."};
    return {fmt::format("Lines: interquartile mean over {} runs.",
                        has_equal_runs() ? std::to_string(runs) : "n"),
            figure_.band == Band::quartiles ? "Bands: 25th to 75th percentile of the runs."
                                            : "Bands: 95% bootstrap interval of that mean."};
  }

  void draw_axes() {
    std::string grid, axes = fmt::format("M{:.1f} {}V{}H{:.1f}", left_, plot_top, bottom_, right_);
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
    body_ += text_at(-(plot_top + bottom_) / 2, 10, figure_.y_title,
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

  void draw_polyline(const std::string& points, Style style) {
    body_ += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="1.2" )"
                         R"(stroke-dasharray="{}" stroke-linejoin="round"/>)"
                         "\n",
                         points, style.colour, style.dashes);
  }

  void draw_line(const Figure::Line& line, Style style) {
    draw_polyline(join(positions(line, &CurvePoint::mid), " "), style);
    if (line.curve.size() > 1) return;
    body_ += fmt::format("<circle cx=\"{:.2f}\" cy=\"{:.2f}\" r=\"2\" fill=\"{}\"/>\n",
                         x_.at(line.curve[0].x), y_.at(line.curve[0].mid), style.colour);
  }

  /// Returns the y at which the legend ends.
  double draw_legend(double baseline) {
    double x = margin;
    for (std::size_t i = 0; i < figure_.lines.size(); ++i) {
      const Figure::Line& line = figure_.lines[i];
      if (x > margin && x + entry_width(line) > width_ - margin) {
        x = margin;
        baseline += line_height;
      }
      draw_polyline(
          fmt::format("{0:.1f},{2:.1f} {1:.1f},{2:.1f}", x, x + sample_length, baseline - 2.8),
          styles[i]);
      body_ += text_at(x + sample_length + 4, baseline, label_of(line));
      x += entry_width(line) + 8;
    }
    return baseline + 3;
  }

  const Figure& figure_;
  Scale x_, y_;
  double width_ = column_width, left_ = 0, right_ = 0, bottom_ = 0;
  std::string body_;
};

}  // namespace

std::string to_svg(const Figure& figure) {
  if (figure.lines.size() <= styles.size()) return SvgWriter(figure).write();
  throw UsageError(fmt::format(
      "these runs make {} lines, and a reader can tell at most {} apart: add --winners or --by, "
      "name fewer runs, or write a .csv",
      figure.lines.size(), styles.size()));
}

}  // namespace rltrain
