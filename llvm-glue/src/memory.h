// Shows a thread's requests for memory to a watcher. `build.rs` sends those of LLVM's containers and arenas here.

#pragma once

#include <cstddef>

namespace xegen {

class MemoryWatcher {
public:
  // Called before a request is met, once for each mebibyte or so that the thread asks for. It need not return.
  virtual void check(size_t requested) = 0;

protected:
  ~MemoryWatcher() = default;
};

// For the calling thread. Null ends the watch.
void watchMemory(MemoryWatcher *watcher);

} // namespace xegen
