// The inside of the preloaded library. It can be entered before the host program's allocator is
// ready, and between vfork and exec, so it allocates nothing and calls the kernel directly.
#pragma once

#include <fcntl.h>

#include <cstddef>
#include <cstdio>

#include "hook/protocol.hpp"

namespace cukiln::hook {

// getenv without a record.
const char* find_variable(const char* name);
int open_directly(const char* path, int flags, int mode = 0);
bool write_fully(int descriptor, const void* data, std::size_t size);

// Appends an event to the record. Leaves errno alone.
void record(Event event, const char* text, int folder = AT_FDCWD);
// Records a search of PATH, as far as the program that it will find.
void record_search(const char* program);
void record_loaded_libraries();
void record_to(int descriptor);

bool is_snapshot();
// Detaches from the process that started the snapshot.
void begin_snapshot();
// A stream of the prefix and then the tail. The first one opened stops between the two, serves
// requests, and goes on only in their children.
FILE* open_snapshot_input();

}  // namespace cukiln::hook
