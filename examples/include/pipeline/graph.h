#pragma once

#include <map>
#include <string>

namespace pipeline {

struct Group {
  Group* parent = nullptr;
  std::map<std::string, int> attributes;
};

struct Edge {
  Group* from = nullptr;
  Group* to = nullptr;
};

}  // namespace pipeline
