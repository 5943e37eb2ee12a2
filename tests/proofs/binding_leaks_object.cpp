#include "example.cpp"
