#include "tools/tirc/flags.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "codegen/host/host.h"
#include "codegen/toolkit/files.h"
#include "compiler/outputs.h"

namespace tirc::driver {
namespace {

std::string join(const Words& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : ", ") + word;
  return text;
}

// Without the spaces around each item. As in Python, a comma may follow the last.
Words split_at_commas(std::string_view list) {
  constexpr std::string_view kSpaces = " \t\r\n";
  Words items;
  do {
    std::string_view item = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), item.size() + 1));
    item.remove_prefix(std::min(item.size(), item.find_first_not_of(kSpaces)));
    items.emplace_back(item.substr(0, item.find_last_not_of(kSpaces) + 1));
  } while (!list.empty());
  return items;
}

Words kind_names() {
  Words names;
  for (const compiler::Kind& kind : compiler::kinds()) names.emplace_back(kind.name);
  return names;
}

template <class Pair>
std::vector<Pair> split_assignments(const char* flag, const Words& words) {
  std::vector<Pair> pairs;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == word.size())
      misuse(fmt::format("{} takes NAME=VALUE, not '{}'", flag, word));
    pairs.push_back({word.substr(0, equals), word.substr(equals + 1)});
  }
  return pairs;
}

// Each name once. To repeat one with the same value is harmless.
template <class Pair>
std::vector<Pair> split_settings(const char* flag, const Words& words) {
  Words distinct;
  for (const std::string& word : words) {
    const std::string start = word.substr(0, word.find('=')) + "=";
    const auto earlier = std::ranges::find_if(
        distinct, [&](const std::string& each) { return each.starts_with(start); });
    if (earlier == distinct.end())
      distinct.push_back(word);
    else if (*earlier != word)
      misuse(fmt::format("{0} {1} and {0} {2} give one name two values; drop one", flag, *earlier,
                         word));
  }
  return split_assignments<Pair>(flag, distinct);
}

int64_t parse_count(const std::string& what, const std::string& text, int64_t least) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end || value < least)
    misuse(fmt::format("{} takes a whole number from {} up, not '{}'", what, least, text));
  return value;
}

void check_choice(const char* flag, const std::string& word, const Words& choices) {
  if (std::find(choices.begin(), choices.end(), word) == choices.end())
    misuse(fmt::format("{} does not know '{}'; the choices are {}", flag, word, join(choices)));
}

std::vector<Target> parse_targets(const Words& lists) {
  std::vector<Target> targets;
  for (const std::string& list : lists) {
    for (const std::string& name : split_at_commas(list)) {
      const std::optional<Target> target = find_target(name);
      if (!target) check_choice("--arch", name, target_names());
      std::erase_if(targets, [&](const Target& old) { return old.name == target->name; });
      targets.push_back(target.value());
    }
  }
  return targets;
}

std::vector<compiler::Limit> parse_limits(const Words& words) {
  std::vector<compiler::Limit> limits;
  for (const auto& [key, text] : split_settings<runner::Assignment>("--limit", words)) {
    check_choice("--limit", key, limit_names());
    limits.push_back({key, parse_count("--limit " + key, text, key == "num_sms" ? 1 : 0)});
  }
  return limits;
}

const compiler::Kind& choose_kind(const Flags& flags, const std::string& output) {
  if (!flags.emit.empty()) check_choice("--emit", flags.emit, kind_names());
  if (flags.emit.empty() && output.empty()) misuse("name the output with -o");
  Words suffixes;
  for (const compiler::Kind& kind : compiler::kinds()) {
    if (flags.emit.empty() ? kind.suffix == toolkit::suffix_of(output) : kind.name == flags.emit)
      return kind;
    suffixes.emplace_back(kind.suffix);
  }
  misuse(fmt::format("cannot tell what to write to '{}'; use --emit, or one of the suffixes {}",
                     output, join(suffixes)));
}

void check_host(const compiler::Options& options) {
  const std::string& triple = options.host_triple;
  if (!codegen::is_supported_host(triple))
    misuse(
        fmt::format("--host-triple takes a 64-bit Linux on x86_64 or aarch64, such as "
                    "aarch64-linux-gnu, not '{}'",
                    triple));
  if (options.emit == compiler::Emit::Shared && !codegen::is_this_host(triple))
    misuse(
        fmt::format("tirc links only for its own host; write an object, and link it with a "
                    "compiler for {}",
                    triple));
}

void settle_picture(const Flags& flags, Command& command) {
  compiler::Options& options = command.options;
  options.emit = compiler::Emit::Layout;
  if (options.drawn_buffer.empty()) misuse("name a fragment or a shared tile with --buffer");
  if (command.output.empty()) command.output = "-";
  if (!compiler::is_stream(command.output) && toolkit::suffix_of(command.output) != ".svg")
    misuse(fmt::format("the picture is SVG, so '{}' must end in .svg", command.output));
  if (flags.architectures.empty()) options.targets = {compiler::newest(options.targets)};
  if (options.targets.size() > 1) misuse("a picture shows one architecture; give --arch just one");
}

void settle_output(const Flags& flags, Command& command) {
  const compiler::Kind& kind = choose_kind(flags, command.output);
  command.options.emit = kind.emit;
  check_host(command.options);
  if (!flags.each.empty() && kind.emit < compiler::Emit::Object)
    misuse(
        fmt::format("a family needs the C function of obj or shared output; for {} output, "
                    "compile each member with -D",
                    kind.name));
  if (command.output.empty() && !kind.is_text) misuse("name the output with -o");
  if (command.output.empty()) command.output = "-";

  std::vector<Target>& targets = command.options.targets;
  if (kind.holds_one_architecture && flags.architectures.empty())
    targets = {compiler::newest(targets)};
  if (kind.holds_one_architecture && targets.size() > 1)
    misuse(
        fmt::format("{} output holds one architecture; give --arch just one, or use a kind that "
                    "holds several: obj, shared or fatbin",
                    kind.name));

  const bool is_stream = compiler::is_stream(command.output);
  if (!is_stream && !kind.companion_suffix.empty())
    command.companion = toolkit::with_suffix(command.output, kind.companion_suffix);
  if (flags.dependencies && command.dependency_file.empty()) {
    if (is_stream) misuse("-MD needs -MF where the output is not a file");
    command.dependency_file = toolkit::with_suffix(command.output, ".d");
  }
}

void settle_run(const Flags& flags, runner::RunOptions& run) {
  check_choice("--device", flags.device, {"auto", "gpu", "sim"});
  if (flags.device == "gpu") run.device = runner::DeviceChoice::Gpu;
  if (flags.device == "sim") run.device = runner::DeviceChoice::Simulator;
  if (flags.device == "sim" && run.bench) misuse("--bench times a GPU, not the simulator");
  run.inputs = split_settings<runner::Assignment>("--in", flags.inputs);
  run.outputs = split_assignments<runner::Assignment>("--out", flags.outputs);
  run.seed = parse_count("--seed", flags.seed, 0);
}

double parse_tolerance(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (*end != 0 || !std::isfinite(value) || value < 0)
    misuse(fmt::format("--tolerance takes a number from 0 up, not '{}'", text));
  return value;
}

std::vector<frontend::Binding> parse_axes(const char* flag, const Words& words,
                                          const compiler::Options& options) {
  const std::vector<frontend::Binding> axes = split_assignments<frontend::Binding>(flag, words);
  Words names;
  for (const frontend::Binding& define : options.defines) names.push_back(define.name);
  for (const frontend::Binding& key : options.axes)
    for (const std::string& name : split_at_commas(key.name)) names.push_back(name);
  for (const frontend::Binding& axis : axes) {
    for (const std::string& name : split_at_commas(axis.name)) {
      if (std::find(names.begin(), names.end(), name) != names.end())
        misuse(fmt::format("{0} {1}: a -D{2} or another {0} also binds it", flag, name,
                           options.axes.empty() ? "" : ", an --each"));
      names.push_back(name);
    }
  }
  return axes;
}

void settle_tuning(const Flags& flags, Command& command) {
  if (command.output.empty()) misuse("name the output with -o");
  runner::TuneOptions& tune = command.tune;
  tune.expected = split_settings<runner::Assignment>("--expect", flags.expected);
  if (!tune.expected.empty() && !tune.checked.empty())
    misuse("--expect already says which tensors to compare; drop --check");
  if (!flags.tolerance.empty()) tune.tolerance = parse_tolerance(flags.tolerance);
  if (!flags.timeout.empty()) tune.timeout_seconds = parse_count("--timeout", flags.timeout, 1);
}

void settle_entries(const Flags& flags, Command& command) {
  compiler::Options& options = command.options;
  for (const std::string& entry : flags.entries)
    if (std::ranges::count(options.entries, entry) == 0) options.entries.push_back(entry);
  if (options.entries.size() == 1) options.entry = std::exchange(options.entries, {}).front();
  if (!options.entries.empty() && !compiler::takes_several_entries(options))
    misuse("this takes one entry, but --entry names several");
}

}  // namespace

void misuse(std::string message) { throw UsageError{std::move(message)}; }

std::string kind_choices() { return join(kind_names()); }

void settle_messages(const Flags& flags, MessageStyle& style) {
  check_choice("--diagnostics", flags.format, {"text", "json"});
  style.json = flags.format == "json";
  check_choice("--color", flags.colour, {"auto", "always", "never"});
  if (flags.colour != "auto") style.colour = flags.colour == "always";
}

void settle(const Flags& flags, Command& command) {
  compiler::Options& options = command.options;
  if (options.input.empty()) misuse("no input file");
  options.defines = split_settings<frontend::Binding>("-D", flags.defines);
  options.axes = parse_axes("--each", flags.each, options);
  options.tried = parse_axes("--try", flags.axes, options);
  if (!flags.jobs.empty()) options.jobs = parse_count("-j", flags.jobs, 1);
  options.limits = parse_limits(flags.limits);
  options.targets = parse_targets(flags.architectures);
  const bool runs = command.verb == Verb::Run || command.verb == Verb::Tune;
  if (options.targets.empty() && !runs) options.targets = compiler::default_targets();
  check_choice("-O", flags.level, {"0", "3"});
  options.optimize = flags.level == "3";
  for (const std::string& stage : options.print_after)
    check_choice("--print-after", stage, compiler::printable_stages());
  if (!options.name.empty() && !codegen::is_valid_c_name(options.name))
    misuse(fmt::format("--name: '{}' cannot name a C function", options.name));
  const char* verify = std::getenv("TIRC_VERIFY");
  options.verify = verify && std::string_view(verify) == "1";

  options.emit = command.verb == Verb::Run ? compiler::Emit::Shared : compiler::Emit::Nothing;
  if (command.verb == Verb::Compile) settle_output(flags, command);
  if (command.verb == Verb::Layout) settle_picture(flags, command);
  if (runs) settle_run(flags, command.run);
  if (command.verb == Verb::Tune) settle_tuning(flags, command);
  options.is_for_one_device = runs;
  settle_entries(flags, command);
}

}  // namespace tirc::driver
