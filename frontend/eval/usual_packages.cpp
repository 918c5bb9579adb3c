#include "frontend/eval/usual_packages.h"

#include <string_view>

namespace tirc::eval {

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
  const std::string package = dotted_name.substr(0, dotted_name.find('.'));
  return kPackages.find(" " + package + " ") != std::string_view::npos;
}

}  // namespace tirc::eval
