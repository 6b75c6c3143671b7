// Debian ships no static fmt, and every shared library slows the launcher's start.
#include <fmt/format-inl.h>
