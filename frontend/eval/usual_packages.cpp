#include "frontend/eval/usual_packages.h"

#include <string_view>

#include "frontend/eval/importer.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {
namespace {

bool is_among(std::string_view names, const std::string& name) {
  return names.find(" " + name + " ") != std::string_view::npos;
}

std::string package_of(const std::string& name) { return name.substr(0, name.find_first_of(".(")); }

// Its functions leave plain Python data alone, but for those that may_change_arguments() lists.
bool is_well_known(Interpreter& in, const Opaque& value) {
  const std::string package = package_of(value.origin());
  return is_always_installed(package) || in.importer().is_ours(package) ||
         is_among(" einops matplotlib pandas pytest scipy tabulate triton ", package) ||
         (!package.empty() && in.find_builtin(package));
}

}  // namespace

bool is_always_installed(const std::string& dotted_name) {
  constexpr std::string_view kPackages =
      " abc argparse array ast asyncio atexit base64 binascii bisect builtins bz2 calendar cmath"
      " codecs collections colorsys concurrent configparser contextlib contextvars copy csv ctypes"
      " dataclasses datetime decimal difflib dis enum errno fcntl fnmatch fractions functools gc"
      " getopt getpass glob graphlib gzip hashlib heapq hmac html http importlib inspect io"
      " itertools json keyword linecache locale logging lzma marshal math mmap multiprocessing"
      " numbers operator optparse os pathlib pickle pkgutil platform pprint queue random re"
      " resource runpy secrets select shlex shutil signal site socket sqlite3 stat statistics"
      " string struct subprocess sys sysconfig tarfile tempfile textwrap threading time timeit"
      " tokenize tomllib traceback types typing unicodedata unittest urllib uuid warnings weakref"
      " xml zipfile zlib"
      " cloudpickle ml_dtypes numpy psutil torch tqdm ";
  return is_among(kPackages, package_of(dotted_name));
}

bool may_change_arguments(Interpreter& in, const Opaque& function) {
  const std::string name = function.path().substr(function.path().rfind('.') + 1);
  if (is_among(" debug debug_once info info_once warning warning_once error exception ", name))
    return false;
  return !is_well_known(in, function) ||
         is_among(
             " ChainMap Thread apply_async dict heapify heappop heappush heappushpop heapreplace"
             " object parse_args parse_known_args proxy ref shuffle submit ",
             name);
}

bool may_call_at_once(Interpreter& in, const Opaque& decorator) {
  return !is_well_known(in, decorator);
}

}  // namespace tirc::eval
