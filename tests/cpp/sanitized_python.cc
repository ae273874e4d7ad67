// Python, linked with a sanitizer's runtime. Preloading that instead would reach every program that a test starts.

// Declared here, so that the linter needs no path to Python's headers.
extern "C" int Py_BytesMain(int count, char** arguments);  // NOLINT(readability-identifier-naming)

int main(int count, char** arguments) { return Py_BytesMain(count, arguments); }
