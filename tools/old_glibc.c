/* The functions of newer C libraries that tirc, LLVM and libstdc++ call, made from glibc 2.28's. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): glibc's names. */

char __libc_single_threaded = 0;

ssize_t getdents64(int folder, void* entries, size_t bytes) {
  return syscall(SYS_getdents64, folder, entries, bytes);
}

uint32_t arc4random(void) {
  uint32_t value = 0;
  if (getrandom(&value, sizeof value, 0) != sizeof value) abort();
  return value;
}

/* LLVM asks only for the statistics of its timers. */
struct mallinfo2 mallinfo2(void) { return (struct mallinfo2){0}; }

/* The old library has these only under other names, for which its headers had macros. */
int __xstat(int version, const char* path, void* status);
int __lxstat(int version, const char* path, void* status);
int __fxstat(int version, int file, void* status);
#ifdef __x86_64__
enum { kStatVersion = 1 };
#else
enum { kStatVersion = 0 };
#endif
int stat(const char* path, void* status) { return __xstat(kStatVersion, path, status); }
int lstat(const char* path, void* status) { return __lxstat(kStatVersion, path, status); }
int fstat(int file, void* status) { return __fxstat(kStatVersion, file, status); }
int fstat64(int file, void* status) { return fstat(file, status); }

/* The unwinder finds a frame's tables through this. On entry the map starts at the address. */
static int find_tables(struct dl_phdr_info* object, size_t bytes, void* argument) {
  (void)bytes;
  struct dl_find_object* result = argument;
  const ElfW(Addr) address = (ElfW(Addr))result->dlfo_map_start - object->dlpi_addr;
  int holds_address = 0;
  result->dlfo_eh_frame = NULL;
  for (const ElfW(Phdr)* each = object->dlpi_phdr; each < object->dlpi_phdr + object->dlpi_phnum;
       ++each) {
    holds_address |= each->p_type == PT_LOAD && address - each->p_vaddr < each->p_memsz;
    if (each->p_type == PT_GNU_EH_FRAME)
      result->dlfo_eh_frame = (void*)(object->dlpi_addr + each->p_vaddr);
  }
  return holds_address;
}

int _dl_find_object(void* address, struct dl_find_object* result) {
  *result = (struct dl_find_object){.dlfo_map_start = address};
  return dl_iterate_phdr(find_tables, result) ? 0 : -1;
}

/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */
