#include <cstdio>

#include "example.cpp"

int main() {
  for (int i = 0; i < 100; ++i) plan();
  std::puts("done");
  std::fflush(stdout);
}
