// Python, linked with a sanitizer's runtime. Preloading that instead would reach every program that a test starts.
#include <Python.h>

int main(int count, char** arguments) { return Py_BytesMain(count, arguments); }
