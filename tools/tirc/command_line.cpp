// The grammar of the command line: the verbs, the options of each, and the help.
#include "tools/tirc/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "codegen/toolkit/files.h"
#include "frontend/dialects/trace/session.h"
#include "tools/tirc/flags.h"

namespace tirc::driver {
namespace {

struct VerbRow {
  Verb verb;
  std::string_view word;
  const char* summary;
  const char* footer;
};

constexpr VerbRow kVerbs[] = {
    {Verb::Compile, "",
     "Compiles a TileLang or TVMScript kernel into code that a C or C++ program links.",
     R"(Other commands, each with its own --help:
  tirc check FILE [options]   Diagnose only
  tirc list FILE              Name each entry, and what it needs bound
  tirc run FILE [options]     Run on a GPU or in the simulator, on .npy files
  tirc tune FILE [options]    Find the fastest tile parameters, for --config
  tirc layout FILE [options]  Draw where a tile's elements live

Examples:
  tirc gemm.py -D M=4096 -D N=4096 -D K=4096 -o gemm.o
  tirc gemm.py -D 'M=T.dynamic("m")' -D N=4096 -D K=4096 --arch sm_90a -o libgemm.so
  tirc attention.py --each dim=64,128 --each causal=False,True -MD -o attention.o
  tirc kernels.py --entry softmax -D M=64 -D N=1024 --emit ptx

Exit status: 0 done, 1 the program was refused or faulted, 2 usage.)"},
    {Verb::Check, "check", "Diagnoses a kernel, and writes nothing.",
     "Example:\n  tirc check gemm.py -D M=4096 -D N=4096 -D K=4096 --arch sm_75,sm_90a"},
    {Verb::List, "list",
     "Prints a line for each entry: its name, then the names that it needs bound.",
     "Example:\n  tirc list kernels.py"},
    {Verb::Run, "run", "Compiles a kernel and runs it on a GPU or in the simulator.",
     R"(A tensor named only in --out starts as poison; one named in neither holds random values.
bfloat16 and 8-bit floats travel as float32 arrays.

Examples:
  tirc run gemm.py -D M=256 -D N=256 -D K=64 --in A=a.npy --in B=b.npy --out C=c.npy
  tirc run gemm.py -D M=4096 -D N=4096 -D K=4096 --device gpu --bench)"},
    {Verb::Tune, "tune",
     "Checks and times a kernel's configurations, and writes the fastest for --config.",
     R"(Without --try, the configurations are those of the entry's @tilelang.autotune.

Examples:
  tirc tune gemm.py -D M=4096 -D N=4096 -D K=4096 --try block_n=128,256 --try stages=3,4 -o best.json
  tirc tune tuned.py -D 'M=T.dynamic("m")' --in m=1,16,64,512,4096 --each N=4096,6144 -o best.json
  tirc tune tuned.py -D N=4096 -o tuned.candidates    (needs no GPU)
  tirc tune tuned.candidates -o best.json             (needs no source and no CUDA Toolkit))"},
    {Verb::Layout, "layout",
     "Draws which thread holds each element of a fragment, or the banks of a shared tile.",
     "Example:\n  tirc layout gemm.py -D M=256 -D N=256 -D K=64 --buffer total -o total.svg"},
    {Verb::Evaluate, "evaluate",
     "Prints the value of a recording's entry as JSON, for the Python package.",
     "Example:\n  tirc evaluate question.json"},
};

constexpr char kSourceGroup[] = "What to compile";
constexpr char kMessageGroup[] = "Messages";

// Compilers spell these with one dash, which CLI11 reserves for single letters.
constexpr std::string_view kOneDashFlags[] = {"-MD", "-MF", "-MP", "-Werror"};

// Of an option as CLI11 knows it.
std::string spelling_of(const std::string& name) {
  return std::ranges::count(kOneDashFlags, name.substr(1)) > 0 ? name.substr(1) : name;
}

// Declares options, for one verb.
class Declarer {
 public:
  Declarer(CLI::App& app, Command& command, Flags& flags)
      : app_(app), command_(command), options_(command.options), flags_(flags) {}

  void declare() {
    const Verb verb = command_.verb;
    app_.set_version_flag("--version", "tirc " TIRC_VERSION, "Print the version and exit");
    app_.add_option("FILE", options_.input, "The kernel's source")->type_name("");
    declare_source();
    if (verb != Verb::List && verb != Verb::Evaluate) declare_compilation();
    if (verb == Verb::Compile || verb == Verb::Check || verb == Verb::Run || verb == Verb::Tune)
      declare_family();
    if (verb == Verb::Compile) declare_output();
    if (verb == Verb::Run) declare_run();
    if (verb == Verb::Tune) declare_tuning();
    if (verb == Verb::Layout) declare_picture();
    declare_messages();
  }

 private:
  void value(const char* name, const char* type, std::string& into, const std::string& help) {
    const auto take = [name, &into](const Words& words) {
      for (const std::string& word : words)
        if (word != words.front())
          misuse(fmt::format("{} is given twice, as '{}' and as '{}'; give it once",
                             spelling_of(name), words.front(), word));
      into = words.front();
    };
    app_.add_option_function<Words>(name, take, help)
        ->type_name(type)
        ->group(group_)
        ->allow_extra_args(false)
        ->expected(1)
        ->take_all();
  }

  void values(const char* name, const char* type, Words& into, const std::string& help) {
    app_.add_option(name, into, help)->type_name(type)->group(group_)->allow_extra_args(false);
  }

  void flag(const char* name, bool& into, const std::string& help) {
    app_.add_flag_callback(name, [&into] { into = true; }, help)->group(group_);
  }

  void declare_source() {
    group_ = kSourceGroup;
    values("--entry", "NAME", flags_.entries, "A kernel, or a function that leads to one");
    values("-D", "NAME=EXPR", flags_.defines, "Bind a factory argument or a T.const name");
    values("-I", "DIR", options_.include_folders, "Search DIR for imported modules");
    values("--arch", "LIST", flags_.architectures, "Architectures, with commas (sm_80,sm_90a)");
    values("--limit", "KEY=N", flags_.limits, "Set a fact of the target, such as num_sms");
  }

  void declare_compilation() {
    value("--config", "FILE", options_.config_file, "Bindings from a JSON file; -D wins");
    values("--try", "NAME=EXPR", flags_.axes, "Values to choose among; A,B=(1,2),(3,4) varies two");
    if (command_.verb != Verb::Tune)
      flag("--first-config", options_.takes_first_configuration,
           "Take the first @autotune configuration, not the predicted best");
    value("-O", "0|3", flags_.level, "Lower literally, or optimise (3)");
    flag("--auto-bind", options_.auto_bind,
         "Give TVMScript with no thread bindings a simple GPU schedule");
    flag("--early-launch-trigger", options_.early_launch_trigger,
         "Let the next launch start early; for streams of tirc's kernels alone");
    flag("--keep-tiles", options_.keeps_tiles, "Leave the tile sizes as the source has them");
    flag("--batch-invariant", options_.batch_invariant,
         "Sum in an order that does not depend on the sizes");
    flag("-g", options_.line_info, "Keep source lines for profilers and sanitizers");
    if (command_.verb != Verb::Tune)
      value("--name", "SYMBOL", options_.name,
            "The C name (the entry's); a prefix for several entries");
    value("--cuda-path", "DIR", options_.cuda_path, "The CUDA Toolkit");
  }

  void declare_family() {
    values("--each", "NAME=EXPR", flags_.each, "Build a member for each value; the caller picks");
    value("-j", "N", flags_.jobs, "Compilations at once (one for each core)");
  }

  void declare_picture() {
    group_ = "Output";
    value("--buffer", "NAME", options_.drawn_buffer, "The fragment or shared tile");
    value("-o", "OUT", command_.output, "The SVG file (standard output)");
  }

  void declare_output() {
    group_ = "Output";
    value("-o", "OUT", command_.output, "The file to write; - is standard output");
    value("--emit", "KIND", flags_.emit, kind_choices() + " (from OUT's suffix)");
    flag("--MD", flags_.dependencies, "Also write a dependency file for Make or Ninja");
    value("--MF", "FILE", command_.dependency_file, "Its name (OUT, with the suffix .d)");
    flag("--MP", command_.phony_dependencies, "Let Make survive the removal of an import");
    value("--host-triple", "TRIPLE", options_.host_triple,
          "The object's host: x86_64-linux-gnu or aarch64-linux-gnu (this one)");
  }

  void declare_device() {
    group_ = "Running";
    values("--in", "NAME=VALUE", flags_.inputs, "A tensor's .npy file, or a scalar's value");
    value("--device", "auto|gpu|sim", flags_.device,
          command_.verb == Verb::Tune ? "The simulator checks, but cannot time (gpu)"
                                      : "A GPU if there is one (auto)");
    value("--seed", "N", flags_.seed, "Of random tensors and the simulator's schedule (0)");
    flag("--warn-races", command_.run.races_are_warnings, "Make the simulator's races warnings");
  }

  void declare_run() {
    declare_device();
    values("--out", "NAME=FILE", flags_.outputs, "Save a tensor as a .npy file");
    flag("--bench", command_.run.bench, "Print the median time of a call on the GPU");
    flag("--warn-dropped", command_.options.warns_of_dropped_accesses,
         "Warn of accesses that a bounds guard drops");
    flag("--skip-ptxas", command_.options.skip_ptxas, "Make no machine code, for the simulator");
  }

  void declare_tuning() {
    declare_device();
    group_ = "Tuning";
    value("-o", "OUT", command_.output, "The configuration; or FILE.candidates, to time elsewhere");
    flag("--exhaustive", command_.tune.is_exhaustive, "Time even what the cost model rules out");
    values("--check", "NAME", command_.tune.checked, "Compare this tensor (all that are written)");
    values("--expect", "NAME=FILE", flags_.expected, "Compare with a .npy file, not with -O0");
    value("--tolerance", "X", flags_.tolerance, "Error allowed, over the largest value (0.01)");
    value("--timeout", "SECONDS", flags_.timeout, "For one candidate (60)");
    flag("--Werror", options_.warnings_are_errors, "Skip candidates that get a warning");
  }

  void declare_messages() {
    group_ = kMessageGroup;
    value("--diagnostics", "text|json", flags_.format, "JSON is one object a line (text)");
    value("--color", "auto|always|never", flags_.colour, "On a terminal (auto)");
    if (command_.verb == Verb::List || command_.verb == Verb::Tune) return;
    flag("--Werror", options_.warnings_are_errors, "Make warnings errors");
    flag("--remarks", command_.messages.remarks, "Say what the compiler decided, at its line");
    if (command_.verb != Verb::Layout)
      flag("--report", options_.report, "Show each kernel's registers and memory");
    flag("--time-passes", command_.time_passes, "Show the time of each stage");
    values("--print-after", "PASS", options_.print_after,
           "Print the IR after PASS, frontend or all");
  }

  CLI::App& app_;
  Command& command_;
  compiler::Options& options_;
  Flags& flags_;
  const char* group_ = "";
};

// Reversed, as CLI11 takes them.
Words respell(const Words& words) {
  Words spelled;
  for (const std::string& word : words) {
    const auto* flag = std::find(std::begin(kOneDashFlags), std::end(kOneDashFlags), word);
    if (flag != std::end(kOneDashFlags))
      spelled.push_back("-" + word);
    else
      spelled.push_back(word.starts_with("-MF") ? "--MF=" + word.substr(3) : word);
  }
  std::reverse(spelled.begin(), spelled.end());
  return spelled;
}

std::string help_text(const CLI::App& app) {
  std::string text = app.help();
  for (std::string_view flag : kOneDashFlags) {
    const size_t at = text.find(fmt::format("-{}", flag));
    if (at == std::string::npos) continue;
    text.erase(at, 1);
    text.insert(text.find("  ", at), " ");
  }
  return text;
}

// Where building and timing are apart, each refuses the options of the other.
void check_tuning_step(const CLI::App& app, const Command& command) {
  const bool only_builds = toolkit::suffix_of(command.output) == runner::kCandidatesSuffix;
  const bool only_times = toolkit::suffix_of(command.options.input) == runner::kCandidatesSuffix;
  if (only_builds && only_times) misuse("the candidates are built already; name a .json with -o");
  for (const CLI::Option* option : app.get_options()) {
    const std::string name = option->get_name();
    if (option->count() == 0 || name == "FILE" || name == "-o") continue;
    // The cost model needs the sizes too.
    if (option->get_group() == kMessageGroup || name == "--in") continue;
    const bool builds =
        option->get_group() == kSourceGroup || name == "--exhaustive" || name == "--Werror";
    if (builds ? only_times : only_builds)
      misuse(fmt::format("give {} to the command that {} the candidates", name,
                         builds ? "builds" : "times"));
  }
}

const VerbRow& take_verb(Words& words) {
  for (const VerbRow& row : kVerbs) {
    if (words.empty() || words.front() != row.word) continue;
    words.erase(words.begin());
    return row;
  }
  return kVerbs[0];
}

std::string name_of(const VerbRow& row) {
  return row.word.empty() ? "tirc" : fmt::format("tirc {}", row.word);
}

Words option_names(Verb verb) {
  CLI::App app;
  Command command;
  command.verb = verb;
  Flags flags;
  Declarer(app, command, flags).declare();
  Words names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_snames()) names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) {
      const bool has_one_dash = std::ranges::count(kOneDashFlags, "-" + name) > 0;
      names.push_back((has_one_dash ? "-" : "--") + name);
    }
  }
  return names;
}

[[noreturn]] void refuse_option(const VerbRow& row, const std::string& word) {
  const std::string name = spelling_of(word.substr(0, word.find('=')));
  for (const VerbRow& other : kVerbs) {
    if (std::ranges::count(option_names(other.verb), name) > 0)
      misuse(fmt::format("{} is an option of '{}', but not of '{}'", name,
                         other.word.empty() ? "tirc FILE" : name_of(other),
                         row.word.empty() ? "tirc FILE" : name_of(row)));
  }
  misuse(fmt::format("unknown option '{}'{}", name,
                     name.size() > 2 ? trace::suggestion(name, option_names(row.verb)) : ""));
}

[[noreturn]] void refuse_command(const std::string& word) {
  Words known;
  for (const VerbRow& row : kVerbs) known.emplace_back(row.word);
  if (std::ranges::count(known, word) > 0) misuse(fmt::format("'{}' must come first", word));
  misuse(fmt::format("unknown command '{}'{}", word, trace::suggestion(word, known)));
}

void refuse_extras(const VerbRow& row, const CLI::App& app, const std::string& input) {
  const Words extras = app.remaining();
  for (const std::string& extra : extras)
    if (extra.starts_with('-') && extra != "--") refuse_option(row, extra);
  for (const std::string& extra : extras) {
    if (extra == "--") continue;
    if (toolkit::suffix_of(input).empty()) refuse_command(input);
    misuse(fmt::format("unexpected argument '{}'; tirc takes one file", extra));
  }
}

}  // namespace

bool parse_command_line(int argc, const char* const* argv, Command& command) {
  Words words(argv + 1, argv + argc);
  const VerbRow& row = take_verb(words);
  CLI::App app(row.summary, name_of(row));
  app.footer(row.footer)->allow_extras();
  command.verb = row.verb;
  Flags flags;
  Declarer(app, command, flags).declare();
  try {
    app.parse(respell(words));
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", help_text(app));
    return false;
  } catch (const CLI::CallForVersion& version) {
    fmt::print("{}\n", version.what());
    return false;
  } catch (const CLI::Error& error) {
    misuse(error.what());
  }
  settle_messages(flags, command.messages);
  refuse_extras(row, app, command.options.input);
  settle(flags, command);
  if (command.options.skip_ptxas &&
      (command.run.device != runner::DeviceChoice::Simulator || command.options.report))
    misuse("--skip-ptxas needs --device sim, and cannot go with --report");
  if (command.options.warns_of_dropped_accesses) {
    if (command.run.device == runner::DeviceChoice::Gpu || command.run.bench)
      misuse("--warn-dropped runs in the simulator");
    command.run.device = runner::DeviceChoice::Simulator;
  }
  if (command.verb == Verb::Tune) check_tuning_step(app, command);
  return true;
}

}  // namespace tirc::driver
