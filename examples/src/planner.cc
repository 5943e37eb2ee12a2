#include "pipeline/arena.h"
#include "pipeline/graph.h"

namespace pipeline {

Edge* fuse(Arena& arena, Group* producer) {
  Group* fused = arena.make<Group>();
  fused->attributes["depth"] = 1;
  Edge* edge = arena.make<Edge>();
  edge->from = producer;
  edge->to = fused;
  return edge;
}

}  // namespace pipeline
