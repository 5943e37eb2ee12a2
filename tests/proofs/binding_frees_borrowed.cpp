#include "example.cpp"
#include "poison.h"
