#include "memory.h"

#include <cstdlib>
#include <new>

namespace {

constexpr size_t bytesBetweenChecks = size_t{1} << 20;

thread_local xegen::MemoryWatcher *currentWatcher;
thread_local size_t uncheckedBytes;

void note(size_t bytes) {
  if (currentWatcher == nullptr)
    return;
  uncheckedBytes += bytes;
  if (uncheckedBytes >= bytesBetweenChecks || bytes >= bytesBetweenChecks) {
    uncheckedBytes = 0;
    currentWatcher->check(bytes);
  }
}

} // namespace

void xegen::watchMemory(MemoryWatcher *watcher) {
  currentWatcher = watcher;
  uncheckedBytes = 0;
}

extern "C" {

void *xegen_malloc(size_t bytes) {
  note(bytes);
  return std::malloc(bytes);
}

void *xegen_calloc(size_t count, size_t bytes) {
  note(count * bytes);
  return std::calloc(count, bytes);
}

void *xegen_realloc(void *old, size_t bytes) {
  note(bytes);
  return std::realloc(old, bytes);
}

void *xegen_new_aligned(size_t bytes, std::align_val_t alignment, const std::nothrow_t &quietly) {
  note(bytes);
  return ::operator new(bytes, alignment, quietly);
}
}
