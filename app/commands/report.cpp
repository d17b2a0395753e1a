#include "report/report.hpp"

#include "command.hpp"
#include "store/output_file.hpp"

namespace rltrain {
namespace {

class ReportCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.several("PATH", paths_, "Runs, directories that hold runs, or a sweep");
    arguments.required("--out", out_, "The HTML file to write");
  }

  int execute(CommandContext& context) override {
    check_output_path("--out", out_, {".html", ".htm"});
    write_output(out_, make_report({paths_.begin(), paths_.end()}, context.log));
    context.print(Value::table({{"report", out_}}), out_ + "\n");
    return 0;
  }

 private:
  Names paths_;
  std::string out_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace rltrain
