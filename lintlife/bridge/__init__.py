"""Which C++ function a Python call reaches, and which Python code reaches C++."""
