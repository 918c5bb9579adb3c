/* What a C compiler's start files and libc_nonshared.a give a shared library: exit handlers that
   run when that library is unloaded. */

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the Itanium ABI's. */
int __cxa_atexit(void (*handler)(void*), void* argument, void* library);
void __cxa_finalize(void* library);

__attribute__((visibility("hidden"))) void* __dso_handle = &__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */

__attribute__((visibility("hidden"))) int atexit(void (*handler)(void)) {
  return __cxa_atexit((void (*)(void*))handler, 0, __dso_handle);
}

__attribute__((destructor)) static void run_exit_handlers(void) { __cxa_finalize(__dso_handle); }
