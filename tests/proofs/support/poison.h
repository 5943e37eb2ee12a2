// Overwrites freed memory and never reuses it, so a dangling read is wrong on every run.
#include <cstddef>
#include <cstring>

void operator delete(void* memory, std::size_t size) noexcept {
  if (memory) std::memset(memory, 0, size);
}
