#pragma once

#include <cstddef>
#include <new>

namespace pipeline {

class Arena {
 public:
  template <class T>
  T* make() {
    if (used_ + sizeof(T) > sizeof(page_)) throw std::bad_alloc();
    T* object = new (page_ + used_) T();
    used_ += (sizeof(T) + 15) / 16 * 16;
    return object;
  }

 private:
  alignas(16) char page_[1 << 16];
  std::size_t used_ = 0;
};

}  // namespace pipeline
