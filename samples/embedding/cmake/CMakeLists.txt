# A C++ program with Doall functions that CMake compiles along with it.
#
#   cmake -B build && cmake --build build && build/rod
cmake_minimum_required(VERSION 3.20)
project(Rod LANGUAGES CXX)

find_package(Doall 0.1 REQUIRED)
doall_add_library(heat heat.doall DEFINES real=f64)

add_executable(rod main.cpp)
target_link_libraries(rod PRIVATE heat)
