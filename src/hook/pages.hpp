// A snapshot's memory: making it smaller, and making its children faster.
#pragma once

namespace cukiln::hook {

// Gives back pages that hold only zeros, which huge pages brought in and nothing used.
void release_empty_pages();

// A child spends a quarter of its time copying the snapshot's pages, one fault at a time, and each
// child writes to nearly the same ones. So one notes them, and the next copies them before its
// request.
void prepare_page_list();
void note_written_pages();
bool has_page_list();
void copy_noted_pages();

}  // namespace cukiln::hook
