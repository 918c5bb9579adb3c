// nvcc's options, as `compile_flags` gives them.
#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "frontend/dialects/tilelang/options.h"
#include "frontend/syntax/parser.h"

namespace tirc::tilelang {
namespace {

// These concern speed, messages, host code, or a target that tirc is given on its own command line.
// Names are without their dashes.
constexpr std::string_view kPlainHints =
    "G allow-unsupported-compiler debug device-debug disable-warnings expt-extended-lambda "
    "expt-relaxed-constexpr extended-lambda extra-device-vectorization fPIC g generate-line-info "
    "keep lineinfo res-usage resource-usage restrict save-temps src-in-ptx v verbose w";
constexpr std::string_view kHintsWithValue =
    "Xcompiler Xcudafe Xfatbin Xlinker arch ccbin code compiler-options diag-suppress dopt gencode "
    "generate-code gpu-architecture keep-dir maxrregcount optimize split-compile std t threads";
constexpr std::string_view kJoinedHints = "OWLl";  // As in -O3 and -Wall.
constexpr std::string_view kMeaningful =
    "Xptxas define-macro fmad ftz include include-path isystem pre-include prec-div prec-sqrt "
    "ptxas-options undefine-macro use_fast_math";

bool is_among(const std::string& name, std::string_view names) {
  return std::ranges::count(split_names(names), name) != 0;
}

class FlagReader {
 public:
  FlagReader(Session& session, CompileOptions& options) : session_(session), options_(options) {}

  // Splits `text` as a shell would, at blanks outside quotes.
  void add(const std::string& text) {
    std::istringstream stream(text);
    for (std::string word; stream >> std::quoted(word);) words_.push_back(word);
  }

  void read_all() {
    while (next_ < words_.size()) read(words_[next_++]);
  }

 private:
  void read(const std::string& flag) {
    const size_t start = std::min(flag.find_first_not_of('-'), flag.size()),
                 equals = flag.find('=');
    const std::string name = flag.substr(start, equals - start);
    const auto value = [&] {
      return equals == std::string::npos ? next_word(flag) : flag.substr(equals + 1);
    };
    const char letter = start == 1 && flag.size() > 1 ? flag[1] : '-';
    if (letter == 'D' || letter == 'U' || letter == 'I') {
      preprocess(letter, flag.size() > 2 ? flag.substr(2) : next_word(flag));
    } else if (name == "use_fast_math") {
      options_.fast_math = true;
    } else if (is_among(name, kMeaningful)) {
      set(name, value());
    } else if (is_among(name, kHintsWithValue)) {
      value();
    } else if (!is_among(name, kPlainHints) && kJoinedHints.find(letter) == std::string::npos) {
      const std::string nearest = suggestion(
          name, split_names(fmt::format("{} {} {}", kMeaningful, kPlainHints, kHintsWithValue)));
      session_.refuse("tirc does not know the compile flag `{}`{}", flag,
                      nearest.empty() ? "; leave it out" : nearest);
    }
  }

  void set(const std::string& name, const std::string& value) {
    if (name == "define-macro") preprocess('D', value);
    if (name == "undefine-macro") preprocess('U', value);
    if (name == "include-path" || name == "isystem") preprocess('I', value);
    if (name == "include" || name == "pre-include") include(value);
    if (name == "ftz") options_.flush_denormals = to_bool(name, value);
    if (name == "fmad") options_.fuse_multiply_add = to_bool(name, value);
    if (name.starts_with("prec-")) options_.precise_division |= to_bool(name, value);
    // No other option of ptxas changes a result.
    if (name.find("ptxas") != std::string::npos)
      for (const char* spelling : {"fmad=false", "fmad false", "fmad,false"})
        if (value.find(spelling) != std::string::npos) options_.fuse_multiply_add = false;
  }

  std::string next_word(const std::string& flag) {
    if (next_ == words_.size()) session_.refuse("the compile flag `{}` needs a value", flag);
    return words_[next_++];
  }

  bool to_bool(const std::string& name, const std::string& value) const {
    if (value != "true" && value != "false")
      session_.refuse("the compile flag `{}` is true or false, not `{}`", name, value);
    return value == "true";
  }

  void preprocess(char letter, const std::string& value) {
    options_.preprocessor_flags.push_back(fmt::format(
        "-{}{}", letter, letter == 'I' ? std::filesystem::absolute(value).string() : value));
  }

  // The text is taken in where it can be, to see what it says of threads and types.
  void include(const std::string& path) {
    if (path.starts_with("tl_templates/")) return;  // For TileLang's own generated code.
    if (!std::filesystem::is_regular_file(path)) {
      options_.headers += fmt::format("#include \"{}\"\n", path);
      return;
    }
    preprocess('I', std::filesystem::absolute(path).parent_path().string());
    options_.headers += fmt::format("#line 1 \"{}\"\n{}\n", path, syntax::read_source(path)->text);
  }

  Session& session_;
  CompileOptions& options_;
  std::vector<std::string> words_;
  size_t next_ = 0;
};

}  // namespace

void CompileOptions::read_flags(Session& session, const Value& flags) {
  if (flags.is_none()) return;
  FlagReader reader(session, *this);
  for (const Value& text : flags.as_str() ? Values{flags} : session.to_values(flags))
    reader.add(session.to_str(text, "a compile flag"));
  reader.read_all();
}

}  // namespace tirc::tilelang
