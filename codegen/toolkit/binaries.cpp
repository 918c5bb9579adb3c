#include "codegen/toolkit/binaries.h"

#include <dlfcn.h>
#include <elf.h>
#include <gnu/lib-names.h>
#include <link.h>

#include <cstring>

#include "codegen/toolkit/process.h"

namespace tirc::toolkit {
namespace {

constexpr char kOutputName[] = "output";

// Runs a program of the toolkit that writes kOutputName, and returns what it printed.
std::string run_tool(const Toolkit& toolkit, std::string_view name,
                     std::vector<std::string> arguments, const TemporaryFolder& folder) {
  arguments.insert(arguments.begin(), toolkit.program(name));
  Outcome outcome = run_program(arguments, folder);
  if (outcome.status == 0 && is_file(folder.path_of(kOutputName))) return std::move(outcome.output);
  toolkit.check_version();
  for (const char* sign : {"not defined for option 'gpu-name'", "Unsupported .version"})
    if (outcome.output.find(sign) != std::string::npos)
      fail(fmt::format(
          "the CUDA Toolkit in '{}' is too old for this architecture; install a newer one. {}",
          toolkit.root(), outcome.output));
  folder.write("probe", std::string(1 << 16, ' '));  // A full disk is not the compiler's fault.
  throw InternalError(
      fmt::format("{} failed with status {}:\n{}", name, outcome.status, outcome.output));
}

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t body_bytes;
};

uint64_t stated_size(const FatbinHeader& header) { return header.header_bytes + header.body_bytes; }

// The tables come last.
uint64_t stated_size(const Elf64_Ehdr& header) {
  return std::max(header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize,
                  header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize);
}

// On a full disk the toolkit's programs cut their output short, and still report success.
template <class Header>
std::string read_output(const TemporaryFolder& folder) {
  std::string bytes = read_file(folder.path_of(kOutputName));
  Header header = {};
  std::memcpy(&header, bytes.data(), std::min(bytes.size(), sizeof header));
  if (bytes.size() < std::max(sizeof header, stated_size(header)))
    fail(fmt::format("the CUDA Toolkit wrote only part of a file; is the disk of '{}' full?",
                     folder_of(folder.path())));
  return bytes;
}

// The parts of this machine's C library. Without a C compiler it has no libc.so to name them.
std::vector<std::string> c_libraries() {
  std::vector<std::string> paths;
  for (const char* name : {LIBC_SO, LIBM_SO, LIBDL_SO, LIBRT_SO, LIBPTHREAD_SO, LD_SO}) {
    void* library = dlopen(name, RTLD_LAZY);
    const link_map* map = nullptr;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0)
      fail(fmt::format("cannot find {} to link with", name));
    paths.emplace_back(map->l_name);
  }
  return paths;
}

}  // namespace

std::string without_source_lines(std::string_view ptx) {
  std::string kept;
  while (!ptx.empty()) {
    const std::string_view line = ptx.substr(0, std::min(ptx.find('\n'), ptx.size() - 1) + 1);
    ptx.remove_prefix(line.size());
    // An empty line keeps the numbers in ptxas's messages true.
    kept += line.starts_with("\t.loc\t") || line.starts_with("\t.file\t") ? "\n" : line;
  }
  return kept;
}

Assembly assemble(const Toolkit& toolkit, std::string_view ptx, const Target& target,
                  bool line_info) {
  const TemporaryFolder folder;
  folder.write("kernel.ptx", ptx);
  std::vector<std::string> arguments = {"-v", "-arch",     target.name,
                                        "-o", kOutputName, "kernel.ptx"};
  if (line_info) arguments.emplace_back("-lineinfo");
  const std::string log = run_tool(toolkit, "ptxas", std::move(arguments), folder);
  return {read_output<Elf64_Ehdr>(folder), parse_ptxas_log(log)};
}

std::string make_fatbin(const Toolkit& toolkit, const std::vector<Image>& images) {
  const TemporaryFolder folder;
  std::vector<std::string> arguments = {"-64", fmt::format("--create={}", kOutputName)};
  const auto add = [&](const Image& image, std::string_view kind, std::string_view bytes) {
    const std::string file = fmt::format("{}.{}", image.target->name, kind);
    const std::string number = image.target->name.substr(std::string_view("sm_").size());
    folder.write(file, bytes);
    arguments.push_back(fmt::format("--image3=kind={},sm={},file={}", kind, number, file));
  };
  for (const Image& image : images) add(image, "elf", image.cubin);
  // The driver takes the newest PTX that the GPU can run, so each serves the GPUs up to the next.
  for (const Image& image : images)
    if (!image.target->arch_specific) add(image, "ptx", image.ptx);
  run_tool(toolkit, "fatbinary", std::move(arguments), folder);
  return read_output<FatbinHeader>(folder);
}

std::string link_shared(const Toolkit& toolkit, const std::vector<std::string_view>& objects) {
  const TemporaryFolder folder;
  std::vector<std::string> command = {own_file("bin/tirc-link"), "-shared", "-o", kOutputName};
  for (size_t index = 0; index < objects.size(); ++index)
    folder.write(command.emplace_back(fmt::format("kernel{}.o", index)), objects[index]);
  // The symbolic binding keeps calls inside the library when two define one name.
  command.insert(command.end(),
                 {own_file("lib/libtirc_library_start.a"), own_file("lib/libtirc_runtime.a"),
                  toolkit.static_cudart(), "--undefined=__dso_handle", "--exclude-libs=ALL",
                  "-Bsymbolic", "--as-needed", "--strip-debug", "--eh-frame-hdr", "--threads=1",
                  "--no-undefined", "-znoexecstack"});
  for (std::string& library : c_libraries()) command.push_back(std::move(library));
  const Outcome outcome = run_program(command, folder);
  if (outcome.status != 0) fail("cannot link the shared library:\n" + outcome.output);
  return read_file(folder.path_of(kOutputName));
}

}  // namespace tirc::toolkit
