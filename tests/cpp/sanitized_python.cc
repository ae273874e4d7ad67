// Python, linked with a sanitizer's runtime. Preloading that instead would reach every program that a test starts.

// Declared here, so that the linter needs no path to Python's headers.
extern "C" int Py_BytesMain(int count, char** arguments);  // NOLINT(readability-identifier-naming)

// Python does not free everything at exit. A rank on another host has none of our environment.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }  // NOLINT: the runtime's name for it.

// Open MPI's TCP transport takes two of its own locks in both orders, the second time as it shuts down.
extern "C" const char* __tsan_default_suppressions() { return "deadlock:mca_btl_tcp.so"; }  // NOLINT: likewise.

int main(int count, char** arguments) { return Py_BytesMain(count, arguments); }
